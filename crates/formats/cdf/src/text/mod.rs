//! The text encoding: a section per unit and per block, and a `CellN=` line per cell.

mod columns;
mod read;
mod units;
mod write;

pub(crate) use read::decode;
pub(crate) use write::encode;

const EXPRESSION: u32 = 3;
