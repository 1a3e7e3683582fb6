//! The account of two modules, from what LLVM printed and made of them.

use super::account::{self, Question};
use super::names::plain;
use super::pair::Dumps;
use super::plan::{Followed, Plan};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::sides::{Side, Sides};
use crate::base::source::Source;
use crate::base::text::Text;
use crate::explain::analysis::explain;
use crate::explain::request::Request;
use crate::formats::binary::shapes;
use crate::formats::dump::file::Format;
use crate::model::entity::UnitType;
use crate::model::explanation::{Status, Unit};
use crate::model::kind::Kind;
use crate::model::passes::{Comparand, FunctionAccount, Likeness, PassAccount, PassStep};
use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

/// Every source is in memory.
pub struct Outputs<'s> {
    pub dumps: Sides<&'s Source<'s>>,
    pub objects: Sides<&'s Source<'s>>,
    pub executables: Sides<Option<&'s Source<'s>>>,
}

/// The object files decide how it ends, since a dump shows both more and less than they hold.
fn settle(account: &mut FunctionAccount, unit: Option<&Unit>) {
    let is_unchanged = unit.is_none_or(|it| it.status > Status::Removed);
    // Equal instructions are no equal code if they lead to other things.
    if !(is_unchanged && account.ends_with_other_names && account.output.status == Likeness::Differs)
        && matches!(account.output.status, Likeness::Same | Likeness::Differs | Likeness::Unresolved)
    {
        let status = match unit.map(|it| it.status) {
            None | Some(Status::Noise | Status::Renamed) => Likeness::Same,
            Some(Status::Unresolved) => Likeness::Unresolved,
            Some(_) => Likeness::Differs,
        };
        if status == Likeness::Same && account.output.status == Likeness::Differs {
            let (after, no_longer_inlines, now_inlines) =
                (Comparand { status, ..Comparand::default() }, Vec::new(), Vec::new());
            account.steps.push(PassStep {
                index: account.passes - 1,
                pass: "Assembly Printer".into(),
                machine: true,
                after,
                no_longer_inlines,
                now_inlines,
            });
        }
        account.output = Comparand { status, diff: unit.map(|it| it.diff.clone()).unwrap_or_default() };
    }
    account.find_gone();
}

fn check_shipped(
    plan: &Plan,
    outputs: &Outputs,
    accounts: &mut [FunctionAccount],
    notes: &mut Vec<String>,
) -> Result<()> {
    for (side, executable) in outputs.executables.each().filter_map(|(side, it)| Some((side, it?))) {
        let key = |followed: &Followed| Some(shapes::key(followed.names[side].as_ref()?.as_bytes(), false));
        let wanted: HashSet<Vec<u8>> = plan.followed.iter().filter_map(key).collect();
        let [shipped, replayed] = [executable, outputs.objects[side]]
            .map(|it| shapes::of_functions(it, |name| wanted.contains(name)));
        let Some((shipped, replayed)) = shipped?.zip(replayed?) else {
            notes.push(format!(
                "{} has no symbols or cannot be decoded, so the replay was not checked",
                executable.name
            ));
            continue;
        };
        for (followed, account) in plan.followed.iter().zip(&mut *accounts) {
            // A linker drops what nothing uses.
            let is_checked = |key: &Vec<u8>| {
                shipped.contains_key(key) || !replayed.contains_key(key) || shipped.is_empty()
            };
            account.matches_shipped[side] =
                key(followed).filter(is_checked).map(|key| shipped.get(&key) == replayed.get(&key));
        }
    }
    Ok(())
}

/// Also gives the functions whose machine code differs though they were not followed.
pub fn account(plan: &Plan, outputs: &Outputs, question: &Question) -> Result<(PassAccount, Vec<Text>)> {
    let pair = Dumps::with_names(outputs.dumps, Some(Format::Llvm), plan.names.clone())?;
    let histories = pair
        .dumps
        .as_ref()
        .map(|dump| dump.all_functions().map(|it| (plain(&it.0), it)).collect::<HashMap<_, _>>());
    let request = Request { hunks: question.hunks, ..Request::default() };
    let (units, is_macho) = (
        explain(outputs.objects, Some(Kind::Binary), request)?.explanation.findings.units,
        shapes::is_macho(outputs.objects.baseline),
    );
    let in_objects: HashMap<&[u8], &Unit> = units
        .iter()
        .map(|it| {
            (it.name.as_bytes().strip_prefix(b"_").filter(|_| is_macho).unwrap_or(it.name.as_bytes()), it)
        })
        .collect();
    let accounts = parallel::map(plan.followed.len(), parallel::all_threads(), |index| {
        let Followed { names, is_changed } = &plan.followed[index];
        let function = Sides::from_fn(|side| histories[side].get(names[side].as_ref()?).copied());
        let (mut account, own) =
            (account::of_function(&pair, function, question)?, FunctionAccount::new(names.clone()));
        // The modules also show its metadata, and have it even if the first pass deletes it.
        if *is_changed || function.paired().is_none() {
            account.input.status = Likeness::of_presence(names.as_ref().map(Option::is_some))
                .unwrap_or(if *is_changed { Likeness::Differs } else { Likeness::Same });
        }
        let mut account = FunctionAccount {
            name: own.name,
            candidate_name: own.candidate_name,
            reaches_machine_code: true,
            ..account
        };
        let is_emitted = function.map(|it| it.and_then(|it| it.1.last()).is_some_and(|it| it.machine));
        if let Some(status) = Likeness::of_presence(is_emitted) {
            account.output = Comparand { status, ..Comparand::default() };
        }
        let unit = in_objects.get(account.name.as_bytes().trim_start_with(|it| it == '\u{1}')).copied();
        settle(&mut account, unit);
        // LLVM cannot be asked to print a function that has a comma in its name, or only a number.
        if account.name.as_bytes().contains(&b',') || account.name.as_bytes().iter().all(u8::is_ascii_digit) {
            account.output = Comparand::default();
        }
        Ok(account)
    });
    let (mut functions, mut notes) = (accounts.into_iter().collect::<Result<Vec<_>>>()?, plan.notes.clone());
    check_shipped(plan, outputs, &mut functions, &mut notes)?;
    let disagrees =
        |it: &FunctionAccount| Side::BOTH.into_iter().any(|side| it.matches_shipped[side] == Some(false));
    let wrong = functions.iter().filter(|it| disagrees(it)).count();
    if wrong > 0 {
        notes.push(format!("the replay is not the shipped code in {wrong} of {} functions, so the build had another pipeline, target or LLVM, or more functions", functions.len()));
    }
    let followed: HashSet<&[u8]> = plan
        .followed
        .iter()
        .flat_map(|it| it.names.as_ref().into_iter().flatten())
        .map(|it| it.as_bytes())
        .collect();
    let is_other = |name: &[u8], unit: &Unit| {
        question.functions.is_none()
            && !matches!(unit.status, Status::Noise | Status::Renamed)
            && !followed.contains(name)
    };
    let mut others: Vec<Text> = in_objects
        .iter()
        .filter(|(name, unit)| is_other(name, unit))
        .map(|(name, _)| Text::decode(name))
        .collect();
    others.sort_by(|first, second| first.as_bytes().cmp(second.as_bytes()));
    others.extend(plan.unseen.iter().cloned());
    let unfollowed =
        in_objects.iter().filter(|(name, unit)| is_other(name, unit) && unit.unit_type == UnitType::Function);
    let unfollowed = unfollowed.map(|(name, _)| Text::decode(name)).collect();
    functions.retain(|it| question.functions.is_some() || it.ever_differs() || disagrees(it));
    Ok((PassAccount { functions, others, notes }, unfollowed))
}
