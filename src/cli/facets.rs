//! `facets`.

use std::io::Write;

use clap::Args;

use super::Outcome;
use super::flags::one_of;
use super::output::{Painter, tell, tell_diagnostics};
use super::progress::with_bar;
use super::question::Question;
use super::report::Format;
use crate::engine::FacetsOf;
use crate::error::{ErrorKind, Result};
use crate::model::text::nearest;
use crate::present::{Tone, facets};

#[derive(Args)]
pub struct FacetsArgs {
    /// The property to count the values of
    property: String,
    #[command(flatten)]
    question: Question,
    /// Also give each group's sum, mean, least and greatest of this number
    #[arg(long, value_name = "PROPERTY")]
    of: Option<String>,
    /// Put numbers and times into about this many ranges, if they have more values
    #[arg(long, value_name = "N", default_value_t = FacetsOf::USUAL_BARS as u16, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    ranges: u16,
    /// Show this many groups in the table
    #[arg(long, value_name = "N", default_value_t = 50)]
    top: usize,
    #[arg(long, short, default_value = "text", value_parser = one_of(&[("text", Format::Text), ("json", Format::Json)]))]
    format: Format,
}

pub fn facets(args: &FacetsArgs, out: &mut dyn Write) -> Result<Outcome> {
    let mut request = args.question.request()?;
    request.settings.sees_unindexed = true;
    let judged = request.judge(Some(args.question.db.open()?.snapshot()));
    let Some(view) = judged.view() else {
        tell_diagnostics(&judged);
        return Err(ErrorKind::Usage.because("facets needs a query over a kind that has entities"));
    };
    let known = &view.kind.stats.properties;
    if let Some(name) =
        [&args.property].into_iter().chain(&args.of).find(|name| !known.contains_key(*name))
    {
        let hint = nearest(name, known.keys().map(String::as_str))
            .map(|near| format!("; did you mean {near}?"));
        return Err(ErrorKind::NotFound.because(format!(
            "no {} has {name}{}",
            view.kind.name,
            hint.unwrap_or_default()
        )));
    }
    let of = FacetsOf {
        property: args.property.clone(),
        measure: args.of.clone(),
        bars: args.ranges.into(),
    };
    let counted = with_bar(|progress| judged.facets(&of, progress, drop))?;
    if args.format == Format::Json {
        writeln!(out, "{}", facets::json(&counted))?;
    } else {
        Painter::stdout().write(out, 0, facets::lines(&counted, args.top))?;
        out.flush()?;
        tell([Tone::Dim.line(format!(
            "{}. {}",
            facets::title(&counted),
            facets::cost(&counted, judged.profile())
        ))]);
    }
    Ok(Outcome::Passed)
}
