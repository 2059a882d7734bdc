//! `facets`.

use std::io::Write;

use clap::Args;

use super::Outcome;
use super::flags::TextOrJson;
use super::output::{Painter, tell, tell_diagnostics};
use super::progress::with_bar;
use super::query_flags::QueryFlags;
use crate::engine::FacetsOf;
use crate::error::{ErrorKind, Result};
use crate::present::{Tone, did_you_mean, facets, json};

#[derive(Args)]
pub struct FacetsArgs {
    /// The property to count the values of
    property: String,
    #[command(flatten)]
    query: QueryFlags,
    /// Also give each group's sum, mean, least and greatest of this number
    #[arg(long, value_name = "PROPERTY")]
    of: Option<String>,
    /// Put numbers and times into about this many ranges, if they have more values
    #[arg(long, value_name = "N", default_value_t = FacetsOf::USUAL_BARS as u16)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=10_000))]
    ranges: u16,
    /// Show this many groups in the table
    #[arg(long, value_name = "N", default_value_t = 50)]
    top: usize,
    #[arg(long, short, value_enum, default_value = "text")]
    format: TextOrJson,
}

pub fn facets(args: &FacetsArgs, out: &mut dyn Write) -> Result<Outcome> {
    let setup = args.query.setup()?;
    let mut request = args.query.request(&setup)?;
    request.settings.sees_unindexed = true;
    let workspace = args.query.data.open_for(Some(&request), &setup)?;
    let judged = with_bar(|progress| workspace.judge(request, progress))?;
    let Some(view) = judged.view() else {
        tell_diagnostics(&judged);
        return Err(ErrorKind::Usage.because("facets needs a query over a kind that has entities"));
    };

    let kind = &view.kind;
    for name in [&args.property].into_iter().chain(&args.of) {
        if !kind.stats.properties.contains_key(name) {
            let hint = did_you_mean(name, kind.stats.properties.keys().map(String::as_str));
            return Err(ErrorKind::NotFound.because(format!("no {} has {name}{hint}", kind.name)));
        }
    }

    let wanted = FacetsOf {
        property: args.property.clone(),
        measure: args.of.clone(),
        bars: args.ranges.into(),
    };
    let counts = with_bar(|progress| judged.facets(&wanted, progress, drop))?;
    if args.format == TextOrJson::Json {
        writeln!(out, "{}", json::text(&facets::json(&counts)))?;
        return Ok(Outcome::Passed);
    }
    Painter::stdout().write(out, 0, facets::lines(&counts, args.top))?;
    out.flush()?;
    let cost = facets::cost(&counts, &judged.settings().price_list());
    tell([Tone::Dim.line(format!("{}. {cost}", facets::title(&counts)))]);
    Ok(Outcome::Passed)
}
