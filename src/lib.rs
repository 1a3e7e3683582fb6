//! Compares what two compiler builds produced.
//!
//! Each layer imports only from those before it, which `npm run lint` checks:
//! [`base`], [`model`], [`formats`], [`gate`], [`explain`], [`report`], and `node`.

pub mod base;
pub mod explain;
pub mod formats;
pub mod gate;
pub mod model;
#[cfg(all(feature = "node", not(test)))]
mod node;
pub mod report;
