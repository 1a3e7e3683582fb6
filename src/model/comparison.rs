//! What the gate's comparisons of IR and LLVM text give. `types/gate.d.ts` documents each field.

use crate::base::sides::Sides;
use crate::base::text::Text;
use serde::{Deserialize, Serialize};

const EXCERPT_WIDTH: usize = 160;

/// A part of an artifact outside its functions.
#[derive(Debug, Deserialize)]
pub struct Piece {
    pub label: Text,
    pub text: Text,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub identical: bool,
    pub first: Option<Text>,
    pub changed: Vec<Text>,
    pub added: Vec<Text>,
    pub removed: Vec<Text>,
    pub module: Option<ModuleDifference>,
    pub functions: Sides<usize>,
}

#[derive(Debug, Serialize)]
pub struct ModuleDifference {
    pub label: Text,
    #[serde(flatten)]
    pub texts: Sides<Option<Text>>,
}

impl ModuleDifference {
    /// `None` when the two pieces have the same text, or both are missing.
    pub fn between(pieces: Sides<Option<&Piece>>) -> Option<Self> {
        let texts = pieces.map(|piece| piece.map(|piece| &piece.text));
        let label = pieces.first().filter(|_| !texts.are_equal())?.1.label.clone();
        Some(Self { label, texts: texts.map(|text| text.map(|text| text.clip(EXCERPT_WIDTH))) })
    }
}
