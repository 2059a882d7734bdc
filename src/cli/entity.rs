//! `why-not` and `inspect`, which are about one entity.

use std::io::Write;

use clap::Args;

use super::Outcome;
use super::data_flags::DataFlags;
use super::flags::{EraFlags, PlaceFlags, TextOrJson, find_config};
use super::output::{Painter, tell, tell_diagnostics};
use super::progress::with_bar;
use super::query_flags::QueryFlags;
use crate::application::Setup;
use crate::engine::{Presence, Routing};
use crate::error::{ErrorKind, Result};
use crate::formats::rest;
use crate::model::Progress;
use crate::present::{self, json};
use crate::query::{Defaults, Written, parse_key};

#[derive(Args)]
pub struct WhyNotArgs {
    /// KEY(Kind, id), Kind/id, or just the id or name
    key: String,
    #[command(flatten)]
    query: QueryFlags,
    #[arg(long, short, value_enum, default_value = "text")]
    format: TextOrJson,
}

pub fn why_not(args: &WhyNotArgs, out: &mut dyn Write) -> Result<Outcome> {
    // A key that parses as a query means that the two arguments were swapped.
    if Written::parse(&args.key, &Defaults::default()).query.is_ok() {
        return Err(ErrorKind::Usage.because("the key comes first: dslens why-not KEY GQL"));
    }
    let setup = args.query.setup()?;
    let request = args.query.request(&setup)?;
    let workspace = args.query.data.open_for(Some(&request), &setup)?;
    let routing = workspace.route(request, &Progress::default())?;
    let Routing::Routed(routed) = routing else {
        tell_diagnostics(routing.judged());
        return Ok(Outcome::Failed);
    };

    let key = workspace.read_key(&args.key, &routed.route.query.defaults())?;
    let presence = with_bar(|progress| routed.why_not(&key, progress))?;
    match args.format {
        TextOrJson::Text => {
            tell(routed.judged.stand_in().map(present::stand_in::warning));
            Painter::stdout().write(out, 0, present::why_not::lines(&key, &presence))?;
        }
        TextOrJson::Json => {
            let mut answer = serde_json::json!({
                "key": rest::key_to_json(&key),
                "present": matches!(presence, Presence::Row(_)),
                "reasons": present::why_not::reasons(&key, &presence),
            });
            present::stand_in::mark_json(&mut answer, routed.judged.stand_in());
            writeln!(out, "{}", json::text(&answer))?;
        }
    }
    Ok(Outcome::Passed)
}

#[derive(Args)]
pub struct InspectArgs {
    /// KEY(Kind, id) or Kind/id
    key: String,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    era: EraFlags,
    #[command(flatten)]
    place: PlaceFlags,
}

pub fn inspect(args: &InspectArgs, out: &mut dyn Write) -> Result<Outcome> {
    let config = find_config(&args.data.from)?;
    let settings = args.era.settings(&config);
    let setup = Setup { config, settings, defaults: args.place.defaults() };
    let key = parse_key(&args.key, &setup.defaults)?;
    let inspection = args.data.open_for(None, &setup)?.inspect(&key)?;
    Painter::stdout().write(out, 0, present::entity::lines(&inspection, &setup.settings.prices))?;
    Ok(Outcome::Passed)
}
