//! `key`.

use std::io::Write;

use clap::Args;

use super::Outcome;
use super::flags::one_of;
use super::output::Painter;
use crate::error::{ErrorKind, Result};
use crate::formats::{Place, rest};
use crate::model::FullKey;
use crate::present::Tone;
use crate::present::key::{self, SPELLINGS, Spelling};
use crate::query::{Defaults, parse_full_key};

#[derive(Args)]
pub struct KeyArgs {
    /// KEY(Book, 12), Book/12, a URL-safe key, REST JSON, or a key as Python, Go or Java prints it
    key: String,
    /// Print this spelling alone [default: all of them]
    #[arg(long, value_name = "SPELLING", value_parser = one_of(SPELLINGS))]
    to: Option<Spelling>,
    /// In place of the key's own. App Engine's first runtimes need its prefix too, as in s~shop
    #[arg(long, value_name = "ID")]
    project: Option<String>,
    /// In place of the key's own
    #[arg(long, value_name = "ID")]
    database: Option<String>,
    /// In place of the key's own
    #[arg(long)]
    namespace: Option<String>,
}

pub fn key(args: &KeyArgs, out: &mut dyn Write) -> Result<Outcome> {
    let mut full = read(&args.key)?;
    for (part, given) in
        [("project", &args.project), ("database", &args.database), ("namespace", &args.namespace)]
    {
        if let Some(name) = given
            && let Some(moved) = full.clone().with(part, name)
        {
            full = moved;
        }
    }
    full.key.check().map_err(|fault| ErrorKind::Input.because(fault.to_string()))?;
    let lines = match args.to.map(|spell| spell(&full)) {
        None => key::lines(&full),
        Some(Ok(text)) => vec![Tone::Plain.line(text)],
        Some(Err(why)) => return Err(ErrorKind::Usage.because(format!("that spelling {why}"))),
    };
    Painter::stdout().write(out, 0, lines)?;
    Ok(Outcome::Passed)
}

fn read(text: &str) -> Result<FullKey> {
    if !text.trim_start().starts_with('{') {
        return Ok(parse_full_key(text, &Defaults::default())?);
    }
    let fault = |cause: String| Place::File.fault(cause).in_file("the key");
    let json: serde_json::Value =
        serde_json::from_str(text).map_err(|error| fault(error.to_string()))?;
    let full = FullKey::from(rest::key_from_json(&json).map_err(fault)?);

    // Reading a key drops the region from a project such as `s~shop`, and some spellings need it.
    let partition = json.get("partitionId").unwrap_or(&json["partition_id"]);
    let project = partition.get("projectId").unwrap_or(&partition["project_id"]);
    let app = project.as_str().unwrap_or_default();
    Ok(full.clone().with("project", app).unwrap_or(full))
}
