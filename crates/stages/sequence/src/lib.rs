//! Methods that model binding from probe sequences.

mod bases;
mod elementary;
mod fit;
mod gcrma;
mod pdnn;
#[cfg(test)]
mod testing;

pub use gcrma::{Estimator, Gcrma};
pub use pdnn::Pdnn;
