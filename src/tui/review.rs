//! `check`, `lint` and `advise`, with the saved queries and the current one as the workload.

use super::action::{Action, Sheet};
use super::files;
use super::jobs::Lane;
use super::session::Session;
use crate::advise::{Goal, Review};
use crate::engine::Request;
use crate::error::Result;
use crate::model::Progress;
use crate::model::text::clipped;
use crate::present::{Line, Tone, advice};
use crate::query::{Defaults, Statement, Template};
use crate::workspace::{SavedQuery, Workspace};

pub fn start(session: &Session) -> Action {
    let (workspace, request) = (session.workspace.clone(), session.request());
    let defaults = session.draft.defaults().clone();
    Action::work(Lane::Detail, move |progress| review(&workspace, request, &defaults, progress))
}

/// All but the one whose text is `except`.
pub fn saved_statements(
    workspace: &Workspace,
    defaults: &Defaults,
    except: &str,
) -> Result<Vec<Statement>> {
    let statement = |saved: &SavedQuery| {
        let label = if saved.source.is_some() {
            saved.name.as_str().into()
        } else {
            clipped(&saved.name, 32)
        };
        saved.statement(&label, defaults)
    };
    Ok(workspace
        .saved_queries()?
        .iter()
        .filter(|saved| saved.gql != except)
        .map(statement)
        .collect())
}

fn review(
    workspace: &Workspace,
    request: Request,
    defaults: &Defaults,
    progress: &Progress,
) -> Result<Action> {
    let (snapshot, Request { written, settings }) = (workspace.snapshot(), request);
    let mut statements =
        vec![Statement::new("this query", Template::parse(&written.text, defaults))];
    statements.extend(saved_statements(workspace, defaults, &written.text)?);
    let mut review =
        Review::new(&statements, &settings, snapshot.indexes(), Some(snapshot.clone()), progress)?;
    // The check says why each of these is rejected, so the advice need not.
    review.rejected.clear();
    let advised = review.advise(Goal::Balanced, progress)?;

    let heading = "Indexes for this query and the saved ones (O adds a file of queries)";
    let mut lines = vec![Tone::Heading.line(heading)];
    for index in &advised.indexes {
        lines.push(Tone::Accent.line(format!(
            "{} {index}",
            if snapshot.indexes().contains(index) { " " } else { "+" }
        )));
    }
    lines.extend(advice::summary(&review, &advised));
    lines.extend([
        Line::BLANK,
        Tone::Heading.line(format!("Check under {}", settings.profile.name)),
    ]);
    let mut sent = Vec::new();
    for statement in &statements {
        for (label, shape) in statement.shapes() {
            sent.extend(statement.sent(&shape.written).into_iter().map(|it| (label.clone(), it)));
        }
    }
    for (label, written) in sent {
        let judged = settings.request(written).judge(Some(snapshot.clone()));
        // A warning beside a tick would read as a thing that had gone well.
        let why = judged
            .diagnostics
            .iter()
            .find(|it| it.is_error())
            .map(|first| format!(": {}", first.message))
            .unwrap_or_default();
        let verdict = judged.verdict();
        lines.push(Tone::of_verdict(verdict).line(format!("{} {}{why}", verdict.mark(), label)));
        let warnings =
            judged.diagnostics.iter().filter(|it| !it.is_error() && judged.view().is_some());
        lines.extend(
            warnings.take(1).map(|it| Tone::Warn.line(format!("! {}", it.message)).indented(2)),
        );
    }
    lines.extend([Line::BLANK, Tone::Heading.line("Lint")]);
    let findings = review.lint(progress)?;
    if findings.is_empty() {
        lines.push(Tone::Good.line("✓ no findings"));
    }
    for finding in &findings {
        let (tone, mark) = Tone::of(finding.fault.rule().1);
        lines.push(tone.line(format!("{mark} {}", advice::fault(&finding.fault))));
    }
    let unresolved = workspace.unresolved()?;
    lines.extend(review.usage().iter().map(|it| advice::index_use(it, unresolved.as_deref())));
    Ok(Sheet::new("Check and lint", lines)
        .leading_to("save the indexes", files::save_indexes(advised.indexes))
        .into())
}
