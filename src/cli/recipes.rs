//! `derive`, `recipes` and `refresh`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::Outcome;
use super::flags::{Db, SettingFlags, moment};
use super::output::{Painter, tell_diagnostics};
use super::progress::with_bar;
use crate::derive::Recipe;
use crate::error::Result;
use crate::formats::{Input, recipe_file};
use crate::model::time;
use crate::plan::Strategy;
use crate::present::{self, Line, Tone, fix, route};
use crate::workspace::{Change, Saving, Workspace};

#[derive(Args)]
pub struct DeriveArgs {
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
    /// The query to turn into equalities
    #[arg(long = "for", value_name = "GQL")]
    gql: String,
    #[command(flatten)]
    settings: SettingFlags,
    /// Show the recipes and their cost, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn derive(args: &DeriveArgs, out: &mut dyn Write) -> Result<Outcome> {
    let (workspace, painter) = (Workspace::open(&args.db)?, Painter::stdout());
    let mut request = args.settings.request(&args.gql, None)?;
    let saving = request.settings.saving();
    let judged = request.clone().judge(Some(workspace.snapshot()));
    if judged.view().is_none() {
        tell_diagnostics(&judged);
        return Ok(Outcome::Failed);
    }
    let recipes = with_bar(|progress| judged.wanted_recipes(progress))?;
    describe(&workspace, &recipes, saving, args.dry_run, out)?;
    if recipes.is_empty() {
        painter.write(out, 0, [Tone::Plain.line("no new recipe would help this query")])?;
    } else if args.dry_run {
        return Ok(Outcome::Passed);
    } else {
        with_bar(|progress| workspace.apply(Change::Derive(recipes.clone()), saving, progress))?;
        painter.write(out, 0, built(&workspace, &recipes))?;
    }
    let by_sequence = recipes.iter().any(Recipe::is_sequence);
    request.settings.strategy =
        Some(if by_sequence { Strategy::SequenceId } else { Strategy::Equalities });
    let after = with_bar(|progress| workspace.route(request, progress))?;
    painter.section(out, "Rewrite", after.route().map(route::rewrite_lines).unwrap_or_default())?;
    Ok(Outcome::Passed)
}

/// Names each recipe and, with `priced`, works out its cost from the data.
fn describe(
    workspace: &Workspace,
    recipes: &[Recipe],
    saving: Saving,
    priced: bool,
    out: &mut dyn Write,
) -> Result<()> {
    for recipe in recipes {
        let price = if priced {
            let price = with_bar(|progress| workspace.price(recipe, saving, progress))?;
            price.as_ref().map(fix::recipe_price).unwrap_or_default()
        } else {
            Vec::from_iter(recipe.runaway_entries().map(fix::runaway))
        };
        let heading = format!("{}.{}: {}", recipe.kind, recipe.name, recipe.technique.describe());
        Painter::stdout().write(out, 0, [Tone::Heading.line(heading)])?;
        Painter::stdout().write(out, 2, price.iter().map(|line| Tone::Plain.line(line)))?;
    }
    Ok(out.flush()?)
}

fn built(workspace: &Workspace, recipes: &[Recipe]) -> Vec<Line> {
    recipes
        .iter()
        .map(|recipe| present::workspace::built(recipe, workspace.built(recipe)))
        .collect()
}

#[derive(Args)]
pub struct RecipesArgs {
    #[command(flatten)]
    db: Db,
    /// Make the recipes exactly those in this file, deriving again what has changed
    #[arg(long, value_name = "FILE", requires = "path")]
    apply: Option<PathBuf>,
    /// With --apply: show the cost, and change nothing
    #[arg(long, requires = "apply")]
    dry_run: bool,
    /// Write them to this file, keeping its comments on unchanged recipes
    #[arg(long, value_name = "FILE", conflicts_with = "apply")]
    save: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingFlags,
}

pub fn recipes(args: &RecipesArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = args.db.open()?;
    let Some(path) = &args.apply else {
        match &args.save {
            Some(path) => workspace.save_recipes(path)?,
            None => write!(out, "{}", workspace.recipe_text()?)?,
        }
        return Ok(Outcome::Passed);
    };
    let (input, saving) = (Input::at(path)?, args.settings.settings().saving());
    let text = input.read_text()?;
    let mut recipes = recipe_file::parse(&text).map_err(|error| error.in_file(&input.name))?;
    workspace.complete(&mut recipes);
    let current: Vec<_> =
        workspace.snapshot().recipes().iter().map(|recipe| recipe.as_of(None)).collect();
    let new: Vec<_> = recipes.iter().filter(|recipe| !current.contains(recipe)).cloned().collect();
    describe(&workspace, &new, saving, args.dry_run, out)?;
    let dropped = current.iter().filter(|old| {
        recipes.iter().all(|kept| (&kept.kind, &kept.name) != (&old.kind, &old.name))
    });
    Painter::stdout().write(
        out,
        0,
        dropped.map(|old| Tone::Warn.line(format!("{}.{}: dropped", old.kind, old.name))),
    )?;
    if !args.dry_run {
        with_bar(|progress| workspace.set_recipes(&recipes, &text, saving, progress))?;
        Painter::stdout().write(out, 0, built(&workspace, &new))?;
    }
    Ok(Outcome::Passed)
}

#[derive(Args)]
pub struct RefreshArgs {
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
    /// The time to bring them up to [default: now]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    now: Option<i64>,
    /// Count the stale entities, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn refresh(args: &RefreshArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = Workspace::open(&args.db)?;
    let now = args.now.unwrap_or_else(time::now);
    let flags = with_bar(|progress| workspace.refresh(now, args.dry_run, progress))?;
    let lines = present::workspace::refreshed(&flags, args.dry_run);
    Painter::stdout().write(out, 0, lines.iter().map(|line| Tone::Plain.line(line)))?;
    Ok(Outcome::Passed)
}
