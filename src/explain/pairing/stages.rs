//! The stages of pairing, from the strongest evidence to the weakest.

use super::edited::{LineKeys, likeness, sample};
use super::search::{Search, only_pair};
use crate::base::sides::{Side, Sides};
use crate::explain::graph::{Labels, Partners};
use crate::explain::lineage::Lineage;
use crate::model::entity::{Id, Identity, UnitType};
use crate::model::kind::Kind;

pub fn pair(mut search: Search, earlier: Option<&Lineage>, line_keys: &LineKeys) -> Partners {
    earlier.into_iter().for_each(|earlier| as_the_earlier_stage(&mut search, earlier));
    let shapes = search.shapes();
    public_names(&mut search, &shapes);
    unchanged(&mut search, &shapes);
    let colours = search.colours(&shapes);
    renamed_functions(&mut search, &shapes, &colours, line_keys);
    edited_functions(&mut search);
    renamed_data(&mut search, &shapes, &colours);
    whatever_is_left(&mut search, &shapes, line_keys);
    search.partners
}

/// What the stage before has paired stays paired, and what it has parted stays apart.
///
/// If LLVM's `f3` became `f4`, so did the binary's, however unlike their machine code is.
fn as_the_earlier_stage(search: &mut Search, earlier: &Lineage) {
    let descents = Sides::from_fn(|side| {
        let graph = &search.graphs[side];
        graph.table(|id| {
            Some(graph.entity(id))
                .filter(|it| it.identity.can_be_renamed())
                .and_then(|it| earlier.descent(side, it.name.as_bytes()))
        })
    });
    let descent = |side: Side, id: Id| descents[side][id].as_ref();
    search.link_by(descent);
    for (side, graph) in search.graphs.as_ref().each() {
        // What comes from the IR has a prefix too, which may be all that changed.
        let is_decided = |id| {
            descent(side, id).is_some() && (earlier.kind != Kind::Ir || search.partners[side][id].is_some())
        };
        search.is_settled[side] = graph.table(is_decided);
    }
}

/// A name that something outside can see pairs with itself. Where it repeats, equal bodies go first.
///
/// `main` is `main`, whatever happened to it.
fn public_names(search: &mut Search, shapes: &Labels) {
    let (graphs, keys) = (search.graphs, search.keys);
    let key =
        |side: Side, id| (graphs[side].entity(id).identity != Identity::Internal).then(|| keys.of(side, id));
    search.link_by(|side, id| Some((key(side, id).filter(|_| !keys.is_unique(side, id))?, shapes[side][id])));
    search.link_by(key);
}

/// The only body of its shape pairs with itself, if it kept its name. So does what such pairs use.
///
/// `f() { g() }` is on both sides, so `f` is `f`, and `g` is `g` even if it was edited.
fn unchanged(search: &mut Search, shapes: &Labels) {
    let (groups, keys) = (search.groups(|side, id| Some(shapes[side][id])), search.keys);
    groups
        .values()
        .filter_map(only_pair)
        .filter(|&pair| keys.are_equal(pair))
        .for_each(|pair| search.link(pair));
    search.follow_references();
}

/// Functions with one body pair across their names. Where that shows a shifted counter, the rest of its
/// functions pair by their lines. Functions go before data, much of which is alike, so that they can tell it apart.
///
/// A new closure makes `fn3` and `fn4` into `fn4` and `fn5`. The old `fn3` is found by its body, and `fn4`,
/// which was also edited, by the lines that it kept.
fn renamed_functions(search: &mut Search, shapes: &Labels, colours: &[Labels], line_keys: &LineKeys) {
    let by_colour = |search: &mut Search, colours: &[Labels]| {
        colours.iter().for_each(|it| search.link_by_colour(it, &[UnitType::Function]))
    };
    by_colour(search, colours);
    search.link_similar(shapes, line_keys);
    if search.unlink_lookalikes() {
        by_colour(search, &search.colours(shapes));
        search.unlink_lookalikes();
    }
}

/// A function that has no partner yet pairs with its namesake.
///
/// `total` has a new body, and nothing has its old one.
fn edited_functions(search: &mut Search) {
    let (graphs, keys) = (search.graphs, search.keys);
    search.link_by(|side, id| {
        (graphs[side].entity(id).unit_type == UnitType::Function).then(|| keys.of(side, id))
    });
    search.follow_references();
}

/// Data pairs by its place in edited functions, and then by its content.
///
/// `total` loads `cache7` where it loaded `cache6`, and both are zero.
fn renamed_data(search: &mut Search, shapes: &Labels, colours: &[Labels]) {
    search.link_data_of_edited(shapes);
    colours.iter().for_each(|level| search.link_by_colour(level, &[UnitType::Data, UnitType::Module]));
    search.unlink_lookalikes();
}

/// The rest pairs by name, and last by its place in a user, if its name or its lines bear that out.
///
/// `main` calls `sum` where it called `total`, and the two share most of their lines.
fn whatever_is_left(search: &mut Search, shapes: &Labels, line_keys: &LineKeys) {
    let keys = search.keys;
    search.link_by(|side, id| Some(keys.of(side, id)));
    search.link_proposed(|search, pair| match pair.each().any(|(side, id)| keys.on_both_sides(side, id)) {
        true => search.same_stem(pair),
        false => {
            likeness(
                Sides::from_fn(|side| sample(line_keys(side, pair[side], &shapes[side].0, false)))
                    .as_slices(),
            ) >= 70
        }
    });
}

#[cfg(test)]
mod tests {
    use crate::base::sides::Sides;
    use crate::base::source::Source;
    use crate::explain::analysis::explain;
    use crate::model::kind::Kind;

    /// Each function is `name: statement; statement`, where a statement is a callee or a number to store.
    fn renames(functions: Sides<&[&str]>) -> Vec<String> {
        let statement = |text: &str| match text.trim() {
            number if number.parse::<u32>().is_ok() => format!("  store i32 {number}, ptr null\n"),
            callee => format!("  call void @{callee}()\n"),
        };
        let define = |text: &&str| {
            let (name, body) = text.split_once(':').unwrap();
            let linkage = if name == "main" { "" } else { "internal " };
            format!(
                "define {linkage}void @{name}() {{\n{}}}\n",
                body.split(';').map(statement).collect::<String>()
            )
        };
        let sources = functions
            .map(|it| Source::memory("module", it.iter().map(define).collect::<String>().into_bytes()));
        let units = explain(sources.as_ref(), Some(Kind::Llvm), Default::default())
            .unwrap()
            .explanation
            .findings
            .units;
        let mut renames: Vec<_> = units
            .iter()
            .filter_map(|it| Some(format!("{} {}", it.name, it.candidate_name.as_ref()?)))
            .collect();
        renames.sort();
        renames
    }

    #[test]
    fn a_shifted_counter_pairs_by_body_and_then_by_lines() {
        let baseline = ["fn3: 1; 2", "fn4: 3; 4; 5; 6; 7; 8"];
        let candidate = ["fn3: 99", "fn4: 1; 2", "fn5: 3; 4; 5; 6; 7; 9"];
        assert_eq!(renames(Sides::new(&baseline, &candidate)), ["fn3 fn4", "fn4 fn5"]);
    }

    #[test]
    fn users_tell_equal_bodies_apart() {
        let baseline = ["main: first; 0; second", "first: 1", "second: 1"];
        let candidate = ["main: two; 0; one", "one: 1", "two: 1"];
        assert_eq!(renames(Sides::new(&baseline, &candidate)), ["first two", "second one"]);
    }

    #[test]
    fn wrappers_of_unrelated_functions_are_no_rename() {
        let baseline = ["old: left", "left: 1", "right: 2"];
        let candidate = ["new: right", "left: 1", "right: 2"];
        assert!(renames(Sides::new(&baseline, &candidate)).is_empty());
    }

    #[test]
    fn an_edited_function_pairs_by_its_place_in_a_user() {
        let baseline = ["main: total", "total: 1; 2; 3; 4; 5; 6; 7; 8"];
        let candidate = ["main: sum", "sum: 1; 2; 3; 4; 5; 6; 7; 9"];
        assert_eq!(renames(Sides::new(&baseline, &candidate)), ["total sum"]);
    }
}
