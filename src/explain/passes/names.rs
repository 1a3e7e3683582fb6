//! What the names in two dumps stand for, as their modules tell it.

use crate::base::sides::{Side, Sides};
use crate::base::text::Text;
use crate::explain::classify::Found;
use crate::explain::matching::Matching;
use crate::formats::dump::llvm_text::{Labels, label_key};
use crate::formats::llvm::entities::Llvm;
use crate::formats::llvm::lexer::canonical;
use crate::model::entity::{Id, Identity, UnitType};
use foldhash::{HashMap, HashSet};

#[derive(Clone, Default)]
pub struct Names {
    pub labels: Sides<Labels>,
    /// The baseline's name for each function of the candidate that has a partner, and `None` for one that has none.
    pub baseline_names: HashMap<Text, Option<Text>>,
}

/// A function's name without quotes, as banners and symbols have it.
pub fn plain(name: &Text) -> Text {
    Text::decode(&canonical(name.as_bytes()))
}

impl Names {
    pub fn of(Matching { graphs, labels, partners, .. }: &Matching<Llvm>, found: &[Found]) -> Self {
        // A type with another layout makes its users other code.
        let is_changed_type = |it: &&Found| it.unit.status.differs() && it.unit.unit_type == UnitType::Module;
        let changed: HashSet<Id> =
            found.iter().filter(is_changed_type).filter_map(|it| it.ids.candidate).collect();
        let label = |side: Side, id: Id| {
            labels[side][id] ^ u128::from(side == Side::Candidate && changed.contains(&id))
        };
        let labels = Sides::from_fn(|side| {
            let key = |id| {
                let entity = graphs[side].entity(id);
                match entity.name.as_bytes() {
                    // An import that one side lacks may be added to the other by a pass.
                    _ if entity.identity == Identity::Declared || entity.identity == Identity::Fixed => None,
                    name if entity.unit_type != UnitType::Module => Some(label_key(b'@', name)),
                    name => name.strip_prefix(b"%").map(|name| label_key(b'%', name)),
                }
            };
            graphs[side].ids().filter_map(|id| Some((key(id)?, label(side, id)))).collect()
        });
        let functions =
            graphs.candidate.ids().filter(|&id| graphs.candidate.entity(id).unit_type == UnitType::Function);
        let names = |id| {
            (
                plain(&graphs.candidate.entity(id).name),
                partners.candidate[id].map(|it| plain(&graphs.baseline.entity(it).name)),
            )
        };
        Self { labels, baseline_names: functions.map(names).collect() }
    }
}
