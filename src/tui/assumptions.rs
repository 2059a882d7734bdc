//! Changing what a stand-in is generated from. Each change is kept in `dslens.toml`.

use super::action::{Action, Picker};
use super::output::write_files;
use super::picker::{Item, PickerAnswer, Typed};
use super::session::Session;
use crate::formats::config::{CONFIG_FILE, Config};
use crate::formats::config_edit::{KindSetting, with_setting};
use crate::formats::output::text_to_edit;
use crate::model::text::thousands;
use crate::model::{StandIn, unique};
use crate::present::Tone;
use crate::present::stand_in::percent;
use crate::query::{Filter, Query, parse_filter};
use crate::stand_in::Assumptions;

/// Lists the size, the stated shares, and the conditions of `query` that could have one.
pub fn choose(session: &Session, kind: &str, query: Option<&Query>) -> Action {
    let Some(stand_in) = session.workspace.stand_in_for(kind) else {
        return Action::say(
            Tone::Dim,
            format!("{kind} has no stand-in, so nothing is assumed of it"),
        );
    };
    let stated = stand_in.shares.iter().map(|(condition, _)| condition.clone());
    let conditions = unique(stated.chain(query.map(conditions_of).unwrap_or_default()));

    let usual = if stand_in.is_size_stated { "" } else { " by default" };
    let mut items = vec![Item::new("entities", format!("{}{usual}", thousands(stand_in.entities)))];
    for condition in &conditions {
        let share = stated_share(&stand_in, condition).map_or("not stated".to_owned(), percent);
        items.push(Item::new(condition, share));
    }

    let title = format!("What is assumed of {kind}");
    let picker = Picker::new(title, Typed::Last, move |_, answer| match answer {
        // The first item is the size, and each later one is a condition.
        PickerAnswer::Items(picked) => Ok(match picked[0].checked_sub(1) {
            None => ask_for_size(&stand_in),
            Some(position) => ask_for_share(&stand_in, conditions[position].clone()),
        }),
        PickerAnswer::Text(typed) => Ok(ask_for_share(&stand_in, read_condition(&typed)?)),
    });
    let help =
        format!("Choose one, or type any other condition. Changes are kept in {CONFIG_FILE}.");
    let preview = |typed: &str| Ok(format!("the share of {}", read_condition(typed)?));
    picker.with_items(items).with_help(help).with_preview(preview).into()
}

fn read_condition(typed: &str) -> Result<String, String> {
    Ok(parse_filter(typed).map_err(|error| error.message)?.to_string())
}

/// Each clause that can have a share, and then those with values together.
fn conditions_of(query: &Query) -> Vec<String> {
    let mut clauses = query.filter.clauses();
    clauses.retain(|clause| clause.tests().all(|test| test.property != crate::model::KEY));
    let (open, fixed): (Vec<_>, Vec<_>) = clauses.into_iter().partition(Filter::has_bindings);

    let mut conditions: Vec<String> = fixed.iter().map(Filter::to_string).collect();
    if fixed.len() > 1 {
        conditions.push(Filter::all(fixed).to_string());
    }
    for test in open.iter().filter_map(Filter::as_test).filter(|test| test.op.is_equality()) {
        conditions.push(format!("{} = @any", crate::query::quote_name(&test.property)));
    }
    conditions
}

fn stated_share(stand_in: &StandIn, condition: &str) -> Option<f64> {
    stand_in.shares.iter().find(|(stated, _)| stated == condition).map(|(_, share)| *share)
}

fn ask_for_size(stand_in: &StandIn) -> Action {
    let kind = stand_in.kind.clone();
    let now = thousands(stand_in.entities);
    let help = format!("It is {now} now. An empty answer goes back to the default.");
    let picker = Picker::prompt(format!("Entities of {kind}"), "", &help, move |session, typed| {
        let entities = match typed.replace([',', '_', ' '], "").parse::<i64>() {
            _ if typed.is_empty() => None,
            Ok(count @ 1..) => Some(count as u64),
            _ => return Err("type a number, such as 2,000,000".to_owned()),
        };
        Ok(keep(session, kind.clone(), KindSetting::Entities(entities)))
    });
    picker.into()
}

fn ask_for_share(stand_in: &StandIn, condition: String) -> Action {
    let kind = stand_in.kind.clone();
    let help = match stated_share(stand_in, &condition) {
        Some(share) => format!("It is {} now. An empty answer takes that back.", percent(share)),
        None => "Such as 5% or 0.05.".to_owned(),
    };
    let picker =
        Picker::prompt(format!("Share of {condition}"), "", &help, move |session, typed| {
            let share = if typed.is_empty() { None } else { Some(read_share(typed)?) };
            Ok(keep(session, kind.clone(), KindSetting::Share(condition.clone(), share)))
        });
    picker.into()
}

fn read_share(typed: &str) -> Result<f64, String> {
    // Moving the point in the text keeps 0.7% from becoming 0.006999999999999999.
    let number = match typed.strip_suffix('%') {
        Some(percentage) => format!("{}e-2", percentage.trim()).parse(),
        None => typed.parse(),
    };
    match number {
        Ok(share @ 0.0..=1.0) => Ok(share),
        _ => Err("type a share from 0% to 100%, such as 5% or 0.05".to_owned()),
    }
}

/// Writes a setting to the application's settings, unless it contradicts those that are there.
fn keep(session: &Session, kind: String, setting: KindSetting) -> Action {
    let path = session.config_path();
    let setup = session.setup();
    let opened = session.opened.clone();
    let workspace = session.workspace.clone();
    write_files(session, move |outputs, _| {
        let edited = with_setting(&text_to_edit(&path)?, &kind, &setting);
        let edited = edited.map_err(|error| error.in_file(path.display()))?;
        let mut then = setup.clone();
        then.config = Config::parse(edited.trim_start_matches('\u{feff}'))?;
        let workload = opened.workload(&workspace, &then)?;
        let all = Assumptions::of_every_kind(then.known_parts(&workload, &[], None));
        all.get(&kind).map(Assumptions::check).transpose()?;

        outputs.edit(&path, |old| with_setting(old, &kind, &setting))?;
        let news = Action::say(Tone::Good, format!("kept in {}", path.display()));
        Ok(Action::ReadConfig(path.clone()).and(news))
    })
}
