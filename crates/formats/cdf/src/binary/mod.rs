//! The binary ("XDA") encoding: little-endian, with an index of the units' offsets.

mod read;
mod write;

pub(crate) use read::decode;
pub(crate) use write::encode;

const NAME_BYTES: usize = 64;
/// A cell's size in version 1.
const CELL_BYTES: usize = 14;
const EXPRESSION: u16 = 1;
