//! `gql`: a query in the spelling that the Cloud console accepts.

use std::io::{IsTerminal, Write};

use super::Outcome;
use super::output::{tell, tell_diagnostics};
use super::query_flags::QueryFlags;
use crate::engine::Verdict;
use crate::error::{ErrorKind, Result};
use crate::model::Progress;
use crate::model::text::printable;
use crate::present::route;

/// A query that no spelling would get past Datastore is printed as its rewrite.
pub fn respell(flags: &QueryFlags, out: &mut dyn Write) -> Result<Outcome> {
    let setup = flags.setup()?;
    let mut request = flags.request(&setup)?;
    // With no index file to judge by, a missing index is not this command's concern.
    if request.settings.indexes.is_none() {
        request.settings.auto_index = true;
    }
    let data = if flags.data.is_named() { Some(flags.data.open(&setup)?.snapshot()) } else { None };
    let judged = request.judge(data);

    let verdict = judged.verdict();
    let statements = match verdict {
        Verdict::Ok => route::console_gql(&judged, None),
        Verdict::NeedsIndex => {
            tell_diagnostics(&judged);
            route::console_gql(&judged, None)
        }
        Verdict::Rejected => {
            let routing = judged.route(&Progress::default())?;
            tell_diagnostics(routing.judged());
            tell(routing.route().into_iter().flat_map(route::rewrite_lines));
            route::console_gql(routing.judged(), routing.route())
        }
    };

    // GQL has no escape for most control characters, so they cannot be both shown and kept.
    if std::io::stdout().is_terminal() && statements.iter().any(|gql| printable(gql) != **gql) {
        return Err(ErrorKind::Usage.because(
            "a literal has a character that a terminal would act on; send this to a file or a pipe",
        ));
    }
    for gql in &statements {
        writeln!(out, "{gql}")?;
    }
    Ok(Outcome::of(verdict == Verdict::Ok))
}
