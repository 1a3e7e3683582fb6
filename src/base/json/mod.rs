//! JSON of any size and depth. `serde_json` judges validity; these modules find the way around it.

pub mod errors;
pub mod scan;
pub mod stringify;
pub mod tree;
pub mod write;
