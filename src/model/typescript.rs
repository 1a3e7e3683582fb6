//! Checks that `types/results.d.ts` is what the result types give. `npm run types` writes it anew.

use super::decision::*;
use super::entity::UnitType;
use super::explanation::*;
use super::hunk::*;
use super::kind::Kind;
use super::passes::*;
use super::report::*;
use crate::base::sides::Side;
use ts_rs::{Config, TS};

fn declaration<T: TS>() -> String {
    format!(
        "\n{}export {}\n",
        T::docs().unwrap_or_default(),
        T::decl(&Config::new().with_large_int("number"))
    )
}

macro_rules! declarations {
    ($($name:ty),*) => { [$(declaration::<$name>()),*].concat() };
}

#[test]
fn the_generated_types_are_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/types/results.d.ts");
    let text =
        "/* Generated from `src/model` by `npm run types`. */\n\nimport type { Sides } from \"./gate.js\";\n"
            .to_string()
            + &declarations!(
                Kind,
                Side,
                UnitType,
                Status,
                Reordered,
                NodeChange,
                SourcePlace,
                HunkLine,
                Hunk,
                Unit,
                SizeRow,
                Explanation
            )
            + &declarations!(
                Outcome,
                FileStatus,
                FileReport,
                Measures,
                ProgramReport,
                Stage,
                UnitName,
                Regression,
                Tally,
                Spread,
                Cost
            )
            + &declarations!(
                Measure,
                Growth,
                AcceptedEntry,
                Decision,
                Role,
                ChangeType,
                Pattern,
                ChangeGroup,
                Report
            )
            + &declarations!(Likeness, Comparand, PassStep, FunctionAccount, PassAccount);
    let text: String = text
        .replace("Text", "string")
        .replace("candidatestring", "candidateText")
        .lines()
        .map(|line| line.trim_end().to_string() + "\n")
        .collect();
    if std::env::args().any(|it| it == "--include-ignored") {
        std::fs::write(path, &text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap().replace("\r\n", "\n") == text, "run `npm run types`");
}
