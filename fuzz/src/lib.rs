//! What each fuzz target does. Errors are fine; a panic, a hang, `identical` for different bytes, or noise
//! for what an `oracle` tells apart is not.

mod oracle;

use zero_cost_compare::base::sides::Sides;
use zero_cost_compare::base::source::Source;
use zero_cost_compare::explain::analysis::explain;
use zero_cost_compare::explain::dumps;
use zero_cost_compare::explain::passes::account::Question;
use zero_cost_compare::explain::passes::pair::Dumps;
use zero_cost_compare::explain::passes::plan;
use zero_cost_compare::explain::request::Request;
use zero_cost_compare::formats::binary::container::Container;
use zero_cost_compare::formats::binary::symbols;
use zero_cost_compare::formats::dump::file::Dump;
use zero_cost_compare::formats::dump::file::Format;
use zero_cost_compare::formats::dump::turbofan::trace::{Query, Trace};
use zero_cost_compare::formats::ir::file::IrFile;
use zero_cost_compare::formats::llvm::file::LlvmFile;
use zero_cost_compare::gate::{executables, mangled, pair};
use zero_cost_compare::model::kind::Kind;

/// Explains the input against a copy with one byte changed and against its own first part, so that
/// both sides mostly parse. The input's last bytes choose the place.
fn in_pairs(bytes: &[u8], kind: Kind, also: impl Fn(Sides<&Source>)) {
    let Some(&[low, high]) = bytes.last_chunk() else { return };
    let place = usize::from(u16::from_le_bytes([low, high])) % bytes.len();
    let mut edited = bytes.to_vec();
    edited[place] ^= 1;
    for other in [&edited[..], &bytes[..place]] {
        let sources = Sides::new(Source::memory("baseline", bytes), Source::memory("candidate", other));
        let request = Request { wants_sites: Some(&|_| true), wants_lineage: true, ..Request::default() };
        if let Ok(explanation) = explain(sources.as_ref(), Some(kind), request).map(|it| it.explanation) {
            assert!(!explanation.identical);
            let essence = match kind {
                Kind::Ir => oracle::ir,
                Kind::Llvm => oracle::llvm,
                Kind::Binary => oracle::binary,
                Kind::Profile => oracle::profile,
                Kind::Dump => oracle::dump,
            };
            // A flip can move a line out of the oracle's sight, which makes the two differ in length.
            if let (true, Some(before), Some(after)) = (
                explanation.findings.noise == explanation.findings.units.len(),
                essence(bytes),
                essence(other),
            ) {
                assert!(
                    before == after || before.len() != after.len(),
                    "a real change at byte {place} was called noise"
                );
            }
        }
        also(sources.as_ref());
    }
}

fn gate<F: pair::Format>(sources: Sides<&Source>) {
    assert!(!matches!(pair::compare::<F>(sources), Ok(None)));
}

pub fn ir(bytes: &[u8]) {
    in_pairs(bytes, Kind::Ir, gate::<IrFile>);
}

pub fn llvm(bytes: &[u8]) {
    in_pairs(bytes, Kind::Llvm, |sources| {
        gate::<LlvmFile>(sources);
        let _ = plan::make(sources, &Question::default());
    });
}

pub fn binary(bytes: &[u8]) {
    in_pairs(bytes, Kind::Binary, |sources| {
        assert!(!matches!(executables::with_own_symbols(sources), Ok(None)));
        let _ = executables::with_nm(sources, Sides::new(b"1000 40 T a\n8 8 D b", b"1000 T a"));
        let _ = symbols::list_unstripped(&Container::new(sources.baseline));
    });
}

pub fn accepted(bytes: &[u8]) {
    let entries = zero_cost_compare::formats::accepted::read(&Source::memory("accepted", bytes));
    assert!(entries.unwrap_or_default().iter().all(|entry| entry.id.len() == 12));
}

pub fn nm(bytes: &[u8]) {
    let files = Sides::new(
        &include_bytes!("../../__test__/fixtures/sample.elf")[..],
        include_bytes!("../../__test__/fixtures/sample.edited.elf"),
    );
    let (first, second) = bytes.split_at(bytes.len() / 2);
    let sources = files.map(|file| Source::memory("program", file));
    let _ = executables::with_nm(sources.as_ref(), Sides::new(first, second));
}

pub fn profile(bytes: &[u8]) {
    in_pairs(bytes, Kind::Profile, |_| {});
    let names: Vec<&[u8]> = bytes.split(|byte| b"\n=".contains(byte)).collect();
    mangled::matches(&names, &names);
}

pub fn dump(bytes: &[u8], format: Format) {
    let source = Source::memory("source", bytes);
    if let Ok(dump) = Dump::read(&source, Some(format)) {
        for pass in dump.contents.functions.iter().flat_map(|(_, passes)| passes).take(50) {
            let _ = dump.text(&mut source.cursor(), pass.after.as_ref());
        }
        let _ = dump.dex_pcs(&source);
    }
    in_pairs(bytes, Kind::Dump, |sources| {
        let _ = Dumps::read(sources, Some(format)).and_then(|pair| {
            dumps::follow(&pair, &Question { pass: Some(1), ..Question::default() })?;
            pair.outcomes()
        });
    });
}

pub fn turbofan(bytes: &[u8]) {
    dump(bytes, Format::Turbofan);
    let Ok(trace) = Trace::read(Source::memory("source", bytes.to_vec())) else { return };
    for number in [0, 1, 2, 3, 40, 73] {
        let (index, offset) = (number as usize, i64::from(number));
        let queries = [
            Query::Summary(),
            Query::Schedule(index),
            Query::ResolvePc(offset),
            Query::NodeBytecodePosition(number),
            Query::NodePcs(vec![number]),
            Query::BlockPcs(number),
            Query::PositionsOnLine(index, -1),
            Query::PositionAt(-1, offset),
        ];
        queries.into_iter().for_each(|query| drop(trace.answer(query)));
    }
}
