//! `derive`, `recipes` and `refresh`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;

use super::Outcome;
use super::flags::{Db, ForceFlag, SettingFlags, moment, typed_request};
use super::output::{Painter, tell_diagnostics};
use super::progress::with_bar;
use crate::derive::Recipe;
use crate::error::Result;
use crate::formats::output::Outputs;
use crate::formats::{Input, recipe_file};
use crate::model::time;
use crate::plan::Strategy;
use crate::present::{self, Section, Tone, fix, route};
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
    let workspace = Workspace::open(&args.db)?;
    let mut request = typed_request(&args.gql, &args.settings.setup(&[])?)?;
    let saving = request.settings.saving();
    let judged = request.clone().judge(Some(workspace.snapshot()));
    if judged.view().is_none() {
        tell_diagnostics(&judged);
        return Ok(Outcome::Failed);
    }

    let recipes = with_bar(|progress| judged.wanted_recipes(progress))?;
    if recipes.is_empty() {
        writeln!(out, "no new recipe would help this query")?;
    } else if args.dry_run {
        write_prices(&workspace, &recipes, saving, out)?;
        return Ok(Outcome::Passed);
    } else {
        write_names(&recipes, out)?;
        with_bar(|progress| workspace.apply(Change::Derive(recipes.clone()), saving, progress))?;
        write_built(&workspace, &recipes, out)?;
    }

    // Show the rewrite that uses the recipes, even if another route would be chosen.
    let by_sequence = recipes.iter().any(Recipe::is_sequence);
    request.settings.strategy =
        Some(if by_sequence { Strategy::SequenceId } else { Strategy::Equalities });
    let routing = with_bar(|progress| workspace.route(request, progress))?;
    if let Some(taken) = routing.route() {
        let rewrite = Section::new("Rewrite").with(route::rewrite_lines(taken));
        Painter::stdout().sections(out, &[rewrite])?;
    }
    Ok(Outcome::Passed)
}

/// Names each recipe before it is built, with a warning if its entries can run away.
fn write_names(recipes: &[Recipe], out: &mut dyn Write) -> Result<()> {
    for recipe in recipes {
        write_recipe(recipe, recipe.runaway_entries().map(fix::runaway), out)?;
    }
    Ok(out.flush()?)
}

/// Names each recipe, with what it would cost on the data.
fn write_prices(
    workspace: &Workspace,
    recipes: &[Recipe],
    saving: Saving,
    out: &mut dyn Write,
) -> Result<()> {
    for recipe in recipes {
        let price = with_bar(|progress| workspace.price(recipe, saving, progress))?;
        write_recipe(recipe, price.iter().flat_map(fix::recipe_price), out)?;
    }
    Ok(())
}

fn write_recipe(
    recipe: &Recipe,
    details: impl IntoIterator<Item = String>,
    out: &mut dyn Write,
) -> Result<()> {
    let heading = format!("{}.{}: {}", recipe.kind, recipe.name, recipe.technique.describe());
    Painter::stdout().write(out, 0, [Tone::Heading.line(heading)])?;
    Painter::stdout().write(out, 2, details.into_iter().map(|line| Tone::Plain.line(line)))?;
    Ok(())
}

fn write_built(workspace: &Workspace, recipes: &[Recipe], out: &mut dyn Write) -> Result<()> {
    let lines = recipes
        .iter()
        .map(|recipe| present::workspace::built(recipe, workspace.cost_as_built(recipe)));
    Ok(Painter::stdout().write(out, 0, lines)?)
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
    /// Write them to this file, keeping its comments; one that has other recipes needs --force
    #[arg(long, value_name = "FILE", conflicts_with = "apply")]
    save: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    settings: SettingFlags,
}

pub fn recipes(args: &RecipesArgs, out: &mut dyn Write) -> Result<Outcome> {
    let workspace = args.db.open()?;
    if let Some(path) = &args.apply {
        apply_file(path, args, &workspace, out)?;
    } else if let Some(path) = &args.save {
        let mut outputs = Outputs::new(args.force.overwrite(), args.db.path.clone());
        workspace.save_recipes(path, &mut outputs)?;
        outputs.commit()?;
    } else {
        write!(out, "{}", workspace.recipe_text()?)?;
    }
    Ok(Outcome::Passed)
}

fn apply_file(
    path: &Path,
    args: &RecipesArgs,
    workspace: &Workspace,
    out: &mut dyn Write,
) -> Result<()> {
    let saving = args.settings.setup(&[path.to_owned()])?.settings.saving();
    let input = Input::at(path)?;
    let text = input.read_text()?;
    let mut wanted = recipe_file::parse(&text).map_err(|error| error.in_file(&input.name))?;
    workspace.complete(&mut wanted);

    // A flag's clock is not part of its definition.
    let current: Vec<_> =
        workspace.snapshot().recipes().iter().map(|recipe| recipe.as_of(None)).collect();
    let new: Vec<_> = wanted.iter().filter(|recipe| !current.contains(recipe)).cloned().collect();
    if args.dry_run {
        write_prices(workspace, &new, saving, out)?;
    } else {
        write_names(&new, out)?;
    }
    for Recipe { kind, name, .. } in &current {
        if !wanted.iter().any(|kept| kept.kind == *kind && kept.name == *name) {
            Painter::stdout().write(
                out,
                0,
                [Tone::Warn.line(format!("{kind}.{name}: dropped"))],
            )?;
        }
    }

    if !args.dry_run {
        with_bar(|progress| workspace.set_recipes(&wanted, None, &text, saving, progress))?;
        write_built(workspace, &new, out)?;
    }
    Ok(())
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
