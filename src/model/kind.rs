//! The kinds of artifact.

use serde::{Deserialize, Serialize};

/// In the order of the compiler's pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Ir,
    Llvm,
    Binary,
    Profile,
    Dump,
}

impl Kind {
    pub const ALL: [Kind; 5] = [Kind::Ir, Kind::Llvm, Kind::Binary, Kind::Profile, Kind::Dump];

    pub fn describe(self) -> &'static str {
        match self {
            Kind::Ir => "IR",
            Kind::Llvm => "LLVM text",
            Kind::Binary => "a binary",
            Kind::Profile => "a profile",
            Kind::Dump => "a pass dump",
        }
    }
}
