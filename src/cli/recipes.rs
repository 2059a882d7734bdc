//! `derive`, `recipes` and `refresh`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::Outcome;
use super::args::{Db, Settings, moment};
use super::output::Painter;
use super::progress::with_bar;
use crate::explore::{Action, Line, Request, Result, Tone, Workspace};
use crate::formats::{Input, recipe_file};
use crate::model::time;
use crate::plan::Strategy;

#[derive(Args)]
pub struct DeriveArgs {
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
    /// The query to turn into equalities
    #[arg(long = "for", value_name = "GQL")]
    gql: String,
    #[command(flatten)]
    settings: Settings,
    /// Show the recipes and their cost, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn derive(args: &DeriveArgs, out: &mut dyn Write) -> Result<Outcome> {
    let (workspace, painter) = (Workspace::open(&args.db)?, Painter::stdout());
    let request = args.settings.request(&args.gql);
    let report = with_bar(|progress| workspace.prepare(&request, progress))?;
    let has_entities = report
        .query
        .as_ref()
        .and_then(|query| query.kind_name())
        .is_some_and(|kind| workspace.snapshot().kind(&request.namespace, kind).is_some());
    if report.route.is_none() || !has_entities {
        Painter::stderr().diagnostics(&mut std::io::stderr(), &report, None)?;
        return Ok(Outcome::Failed);
    }
    let recipes = report.wanted_recipes()?;
    if recipes.is_empty() {
        painter.write(out, 0, [Tone::Plain.line("no new recipe would help this query")])?;
    } else if args.dry_run {
        return describe(&workspace, &recipes, &request, true, out).map(|()| Outcome::Passed);
    } else {
        describe(&workspace, &recipes, &request, false, out)?;
        with_bar(|progress| workspace.apply(&Action::Derive(recipes.clone()), &request, progress))?;
        painter.write(out, 0, workspace.recipe_lines(&recipes))?;
    }
    let strategy = Some(if recipes.iter().any(|recipe| recipe.is_sequence()) {
        Strategy::SequenceId
    } else {
        Strategy::Equalities
    });
    let after = with_bar(|progress| workspace.prepare(&Request { strategy, ..request }, progress))?;
    painter.section(out, "Rewrite", after.rewrite_lines())?;
    Ok(Outcome::Passed)
}

/// Names each recipe and, with `priced`, works out its cost from the data.
fn describe(
    workspace: &Workspace,
    recipes: &[crate::derive::Recipe],
    request: &Request,
    priced: bool,
    out: &mut dyn Write,
) -> Result<()> {
    for recipe in recipes {
        let price = if priced {
            with_bar(|progress| workspace.price(recipe, request, progress))?
        } else {
            recipe.warning().into_iter().collect()
        };
        let heading = Tone::Heading.line(format!(
            "{}.{}: {}",
            recipe.kind,
            recipe.name,
            recipe.technique.describe()
        ));
        Painter::stdout().write(
            out,
            0,
            [heading]
                .into_iter()
                .chain(price.iter().map(|line| Tone::Plain.line(format!("  {line}")))),
        )?;
    }
    Ok(out.flush()?)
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
    settings: Settings,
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
    let (input, request) = (Input::at(path)?, args.settings.request(""));
    let text = input.read_text()?;
    let mut recipes = recipe_file::parse(&text).map_err(|error| error.in_file(&input.name))?;
    workspace.complete(&mut recipes);
    let current: Vec<_> =
        workspace.snapshot().recipes().iter().map(|recipe| recipe.as_of(None)).collect();
    let new: Vec<_> = recipes.iter().filter(|recipe| !current.contains(recipe)).cloned().collect();
    describe(&workspace, &new, &request, args.dry_run, out)?;
    let dropped = current.iter().filter(|old| {
        recipes.iter().all(|kept| (&kept.kind, &kept.name) != (&old.kind, &old.name))
    });
    Painter::stdout().write(
        out,
        0,
        dropped.map(|old| Tone::Warn.line(format!("{}.{}: dropped", old.kind, old.name))),
    )?;
    if !args.dry_run {
        with_bar(|progress| workspace.set_recipes(&recipes, &text, &request, progress))?;
        Painter::stdout().write(out, 0, workspace.recipe_lines(&new))?;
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
    let mut lines: Vec<Line> = with_bar(|progress| {
        workspace.refresh(args.now.unwrap_or_else(time::now), args.dry_run, progress)
    })?
    .iter()
    .map(|line| Tone::Plain.line(line))
    .collect();
    lines.extend(lines.is_empty().then(|| Tone::Plain.line("no flag uses NOW()")));
    Painter::stdout().write(out, 0, lines)?;
    Ok(Outcome::Passed)
}
