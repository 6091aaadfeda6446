//! The command, run as users run it.

mod archives;
mod bad_input;
mod compare;
mod eval;
mod fetch;
mod manual;
mod mas5;
mod normalize;
mod pipes;
mod recipes;
mod report;
mod results;
mod saturation;
mod sequence;
mod simulate;
mod slips;
mod stats;
mod store;
mod summaries;
mod support;
mod sweep;
