//! Cuts a module down to some of its functions, for LLVM to compile in less time.

use super::entities::Llvm;
use super::lexer::{after_brackets, function_name};
use super::module_lines;
use crate::base::error::Result;
use crate::model::artifact::Artifact;
use crate::model::entity::{Id, UnitType};
use crate::model::steps::Step;
use bstr::ByteSlice;
use foldhash::HashSet;
use std::collections::BTreeSet;

const LOCAL_LINKAGES: [&[u8]; 2] = [b"internal", b"private"];
const LINKAGES_OF_DEFINITIONS: [&[u8]; 6] =
    [b"define", b"linkonce", b"linkonce_odr", b"weak", b"weak_odr", b"available_externally"];

/// `define internal i32 @f(i32 %x) #0 personality …` as `declare dso_local i32 @f(i32 %x) #0`.
fn declaration(header: &[u8]) -> Vec<u8> {
    let name = function_name(header).map_or(0, |name| name.as_ptr().addr() - header.as_ptr().addr() - 1);
    let (before, rest) = header.split_at(name);
    let rest = &rest[..rest.rfind_byte(b'{').unwrap_or(rest.len())].trim_ascii_end();
    let (signature, after) = rest.split_at(rest.len() - after_brackets(rest).map_or(0, <[u8]>::len));
    let leading = before.split_str(" ").filter(|word| !LINKAGES_OF_DEFINITIONS.contains(word));
    let leading = leading.map(|word| if LOCAL_LINKAGES.contains(&word) { b"dso_local" } else { word });
    let attributes = after.split_str(" ").filter(|word| word.starts_with(b"#"));
    bstr::join(" ", [&b"declare"[..]].into_iter().chain(leading).chain([signature]).chain(attributes))
}

/// The module with all functions but `kept` only declared. `uses` has what each entity names.
///
/// What the others use stays visible to the outside, so that LLVM does not think that it knows all its users.
pub fn with_only(
    module: &Llvm,
    steps: &[Step],
    kept: &HashSet<Id>,
    uses: &[Vec<(Id, bool)>],
) -> Result<Vec<u8>> {
    let (mut text, mut cursor, mut exposed) = (Vec::new(), module.source().cursor(), BTreeSet::new());
    module_lines::for_each(module.source(), steps, |_, line| text.extend(line.iter().chain(b"\n")))?;
    let entities = module.entities();
    for id in (0..entities.len() as Id).filter(|&id| entities[id as usize].unit_type == UnitType::Function) {
        let definition = module.text(&mut cursor, id)?.trim_ascii_start();
        if kept.contains(&id) {
            text.extend(definition);
        } else {
            text.extend(declaration(definition.lines().next().unwrap_or_default()));
            let is_defined =
                |it: &Id| kept.contains(it) || entities[*it as usize].unit_type == UnitType::Data;
            exposed.extend(uses[id as usize].iter().map(|it| it.0).filter(is_defined));
        }
        text.push(b'\n');
    }
    let pointers = exposed.iter().map(|&id| [b"ptr @", entities[id as usize].name.as_bytes()].concat());
    text.extend(format!("@zero_cost_compare.exposed = global [{} x ptr] [", exposed.len()).as_bytes());
    text.extend(bstr::join(", ", pointers).iter().chain(b"]\n"));
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_becomes_a_declaration() {
        let header =
            b"define internal { i8, ptr } @f({ i8 } %x) unnamed_addr #3 personality ptr @p !dbg !7 { ; note";
        assert_eq!(declaration(header).as_bstr(), "declare dso_local { i8, ptr }  @f({ i8 } %x)  #3");
    }
}
