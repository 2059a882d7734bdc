//! One query, as the subcommands that take one are given it.

use std::path::PathBuf;

use clap::Args;

use super::flags::{Db, SettingFlags, read_indexes};
use crate::engine::Request;
use crate::error::Result;
use crate::formats::read_text;

#[derive(Args)]
pub struct Question {
    /// GQL, builder code, a REST body or a URL-safe key; or - to read it from standard input
    gql: String,
    #[command(flatten)]
    pub db: Db,
    #[command(flatten)]
    pub settings: SettingFlags,
    /// The kind, for a query that starts at WHERE or ORDER BY
    #[arg(long)]
    kind: Option<String>,
    /// Take the composite indexes from this file, not from the workspace
    #[arg(long, value_name = "FILE")]
    indexes: Option<PathBuf>,
    /// Treat every index that the query needs as declared
    #[arg(long)]
    auto_index: bool,
    /// Filter and sort by unindexed properties in the client, where Datastore would find nothing
    #[arg(long)]
    unindexed: bool,
}

impl Question {
    pub fn request(&self) -> Result<Request> {
        let gql = if self.gql == "-" { read_text("-".as_ref())? } else { self.gql.clone() };
        let mut request = self.settings.request(&gql, self.kind.as_deref())?;
        request.settings.auto_index = self.auto_index;
        request.settings.sees_unindexed = self.unindexed;
        if let Some(file) = &self.indexes {
            request.settings.indexes = Some(read_indexes(file)?.indexes.into());
        }
        Ok(request)
    }
}
