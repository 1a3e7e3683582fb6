//! Reduces an edit to what it has in common with the same edit elsewhere.

use crate::base::hash::mix;
use crate::base::sides::Sides;
use crate::formats::scriptc;
use crate::model::artifact::Class;
use crate::model::hunk::Hunk;
use crate::model::site::{Edit, Phrase, Site};
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

/// A pattern shows no more edits than this, and an example no more lines of a run.
pub const MOST_EDITS: usize = 12;

/// Whether an edited line only uses other values, as the user of an inserted instruction does.
pub fn only_rewires(lines: Sides<Option<&Phrase>>) -> bool {
    let changed = || lines.into_iter().flatten().flat_map(|it| &it.tokens).filter(|it| it.is_changed);
    lines.paired().is_some() && changed().next().is_some() && changed().all(|it| it.class == Class::Value)
}

fn family(word: &str) -> u64 {
    xxh3_64(&scriptc::family(word.trim_start_matches(['@', '%']).as_bytes()))
}

/// What the callee of a line is for, such as `str` for `scr_str_release`.
pub fn subject_of_callee(phrase: &Phrase) -> Option<&str> {
    let is_callee = |&index: &usize| {
        phrase.tokens[index].class == Class::Name
            && phrase.text[phrase.tokens[index].end as usize..].starts_with('(')
    };
    scriptc::type_of_helper(phrase.word((0..phrase.tokens.len()).find(is_callee)?).trim_start_matches('@'))
}

/// The edit of these marked lines, without the lines themselves.
pub fn edit(lines: Sides<Option<&Phrase>>, is_machine_code: bool) -> Edit {
    let is_whole = lines.paired().is_none();
    let changed =
        |phrase: &Phrase, class: Class| phrase.tokens.iter().any(|it| it.is_changed && it.class == class);
    let any_changed = |class: Class| lines.into_iter().flatten().any(|it| changed(it, class));
    let is_operand_edit = !any_changed(Class::Keyword) && !any_changed(Class::Type);
    let (mut shape, mut variant) = (0, 0);
    for (side, phrase) in lines.each().filter_map(|(side, it)| Some((side, it?))) {
        shape = mix(shape, side as u64 + 1);
        // The opcode with its predicate and flags. Those of a header are the function's own.
        let start = phrase.tokens.iter().position(|it| it.class == Class::Keyword).unwrap_or(0);
        let is_header = !phrase.tokens.is_empty() && matches!(phrase.word(start), "define" | "declare");
        let keywords = phrase.tokens[start..].iter().take_while(|it| it.class == Class::Keyword).count();
        let opcode = start..start + if is_header { 1 } else { keywords };
        for (index, token) in phrase.tokens.iter().enumerate() {
            let word = phrase.word(index);
            let is_callee =
                || !is_header && (is_machine_code || phrase.text[token.end as usize..].starts_with('('));
            match token.class {
                Class::Keyword if is_whole || token.is_changed || opcode.contains(&index) => {
                    shape = mix(shape, token.meaning)
                }
                Class::Name if token.is_changed || (is_whole || is_operand_edit) && is_callee() => {
                    shape = mix(shape, family(word))
                }
                Class::Type if token.is_changed => {
                    shape = mix(shape, if word.starts_with('%') { family(word) } else { token.meaning })
                }
                Class::Value | Class::Literal if token.is_changed => shape = mix(shape, token.class as u64),
                Class::Punctuation if is_machine_code && word == "[" => shape = mix(shape, token.meaning),
                _ => {}
            }
            if token.class == Class::Literal && is_whole
                || token.is_changed && matches!(token.class, Class::Literal | Class::Name | Class::Type)
            {
                variant = mix(variant, xxh3_64(word.as_bytes()));
            }
        }
    }
    let swaps_keyword = !is_whole
        && lines.into_iter().flatten().all(|it| {
            changed(it, Class::Keyword) && it.tokens.iter().filter(|it| it.is_changed).count() == 1
        });
    Edit { shape, variant, swaps_keyword, is_repeat: false, count: 1, lines: None, other_lines: None }
}

pub fn site<'p>(all: impl Iterator<Item = (Edit, Sides<Option<&'p Phrase>>)>, example: Hunk) -> Site {
    let (mut edits, mut places, mut variants) =
        (Vec::<Edit>::new(), HashMap::default(), foldhash::HashSet::default());
    for (new, lines) in all {
        let is_new_variant = variants.insert((new.shape, new.variant));
        let place = *places.entry(new.shape).or_insert(edits.len());
        match edits.get_mut(place) {
            Some(known) => {
                known.count += 1;
                if is_new_variant && place < MOST_EDITS {
                    known.other_lines.get_or_insert_with(|| Box::new(lines.map(|it| it.cloned())));
                }
                known.variant = known.variant.wrapping_add(if is_new_variant { new.variant } else { 0 });
            }
            None => edits.push(Edit {
                lines: (place < MOST_EDITS).then(|| Box::new(lines.map(|it| it.cloned()))),
                ..new
            }),
        }
    }
    edits.shrink_to_fit();
    Site { edits, movement: None, wiring: 0, mixes_types: false, example: Some(Box::new(example)) }
}
