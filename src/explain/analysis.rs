//! Hands a pair of inputs to its format's reader, and that to the shared comparison.

use super::diff::nodes::Nodes;
use super::diff::trees;
use super::entities::Compared;
use super::lineage::Lineage;
use super::modules::are_equal_functions;
use super::request::Request;
use super::{binaries, dumps, modules, profiles, schema, wasm};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::base::source::Source;
use crate::formats::binary::footprint::Footprint;
use crate::formats::binary::without_debug::Loaded;
use crate::formats::detect;
use crate::formats::ir::entities::Ir;
use crate::formats::ir::file::IrFile;
use crate::formats::llvm::entities::Llvm;
use crate::formats::llvm::file::LlvmFile;
use crate::formats::wasm::module::is_module;
use crate::gate::pair::{Format, Pair};
use crate::model::artifact::Artifact;
use crate::model::entity::Id;
use crate::model::explanation::{Explanation, Findings, Proof, Unit};
use crate::model::kind::Kind;

pub struct Analysis {
    pub explanation: Explanation,
    pub lineage: Option<Lineage>,
    pub footprints: Option<Sides<Footprint>>,
}

pub fn explain(sources: Sides<&Source>, asked: Option<Kind>, request: Request) -> Result<Analysis> {
    let kind = detect::common_kind(sources, asked)?.ok_or_else(|| detect::unknown(sources.baseline))?;
    let findings = Findings { bytes: sources.map(Source::len), ..Findings::default() };
    let (mut explanation, mut lineage, mut footprints) =
        (Explanation { kind, identical: true, findings }, None, None);
    let mut differs = |(units, own): (Vec<Unit>, Option<Lineage>), reason| {
        explanation.differs(units, Proof::Complete(reason));
        lineage = own;
    };
    match kind {
        Kind::Ir => split(sources, request)?
            .map(|it| ir(&it, request))
            .transpose()?
            .into_iter()
            .for_each(|it| differs(it, "only formatting differs")),
        Kind::Llvm => split(sources, request)?
            .map(|it| llvm(&it, request))
            .transpose()?
            .into_iter()
            .for_each(|it| differs(it, Llvm::NOISE)),
        Kind::Binary => {
            let loaded =
                parallel::both(sources.baseline.len() / 4, |side| Loaded::new(sources[side])).transpose()?;
            let in_memory = loaded.as_ref().map(|it| &it.in_memory);
            let (own, sizes) = match in_memory.into_iter().all(|it| it.in_memory().is_some_and(is_module)) {
                true => wasm::explain(in_memory, request, &mut explanation)?,
                false => binaries::explain(loaded.as_ref(), request, &mut explanation)?,
            };
            (lineage, footprints) = (own, Some(sizes));
        }
        Kind::Profile => profiles::explain(sources, request, &mut explanation)?,
        Kind::Dump => dumps::explain(sources, request, &mut explanation)?,
    }
    Ok(Analysis { explanation, lineage, footprints })
}

fn split<'s, F: Format>(sources: Sides<&'s Source<'s>>, request: Request) -> Result<Option<Pair<'s, F>>> {
    request
        .first_difference
        .map_or_else(|| Pair::split(sources), |offset| Pair::split_at(sources, offset).map(Some))
}

fn llvm(pair: &Pair<LlvmFile>, request: Request) -> Result<(Vec<Unit>, Option<Lineage>)> {
    modules::compare_llvm(pair, request, |mut compared| {
        compared.add_line_diffs(request)?;
        let lineage = compared.lineage(Kind::Llvm, request)?;
        Ok((compared.found.into_iter().map(|it| it.unit).collect(), lineage))
    })
}

fn ir(pair: &Pair<IrFile>, request: Request) -> Result<(Vec<Unit>, Option<Lineage>)> {
    let (keys, matches) = pair.functions()?;
    let read = |side: Side| {
        let (source, steps) = (pair.sources[side], &pair.steps[side]);
        Ir::read(source, steps, &keys[side], pair.files[side].header(source, steps)?)
    };
    let mut files = parallel::both(pair.sources.baseline.len(), read).transpose()?;
    let mut units = schema::find_changes(&mut files, &matches)?;
    let range = |side, ids: Sides<Id>| files[side].places[ids[side] as usize].0.clone();
    let same_text = |ids| Sides::from_fn(|side| pair.sources[side].read(range(side, ids)).ok()).are_equal();
    let same_bytes = |ids| are_equal_functions(&matches, ids).unwrap_or_else(|| same_text(ids));
    let mut compared = Compared::new(files.as_ref(), same_bytes, request)?;
    compared.add_diffs(
        request,
        || pair.sources.map(Source::cursor),
        |matching, cursors, ids, wanted| {
            let baseline = files.baseline.normal_form(&mut cursors.baseline, ids.baseline)?;
            let forms =
                Sides::new(baseline, files.candidate.normal_form(&mut cursors.candidate, ids.candidate)?);
            let nodes = Sides::from_fn(|side| Nodes::new(&forms[side], &matching.labels[side].0));
            Ok(trees::diff(
                nodes,
                Sides::from_fn(|side| range(side, ids).start),
                files.as_ref().map(|it| &it.source_lines),
                wanted,
            ))
        },
    )?;
    let lineage = compared.lineage(Kind::Ir, request)?;
    units.extend(compared.found.into_iter().map(|it| it.unit));
    Ok((units, lineage))
}
