//! One query, as the subcommands that take one are given it.

use std::path::PathBuf;

use clap::Args;

use super::application::read_indexes;
use super::data_flags::DataFlags;
use super::flags::{SettingFlags, typed_request};
use super::output::tell;
use crate::application::Setup;
use crate::engine::Request;
use crate::error::Result;
use crate::formats::read_text;
use crate::present;

#[derive(Args)]
pub struct QueryFlags {
    /// GQL, builder code, a REST body or a URL-safe key; or - to read it from standard input
    gql: String,
    #[command(flatten)]
    pub data: DataFlags,
    #[command(flatten)]
    pub settings: SettingFlags,
    /// The kind, for a query that starts at WHERE or ORDER BY, and for the rows of --from
    #[arg(long)]
    kind: Option<String>,
    /// Take the composite indexes from this file [default: dslens.toml's, or the workspace's]
    #[arg(long, value_name = "FILE")]
    indexes: Option<PathBuf>,
    /// Treat every index that the query needs as declared
    #[arg(long)]
    auto_index: bool,
    /// Filter and sort by unindexed properties in the client, where Datastore would find nothing
    #[arg(long)]
    unindexed: bool,
}

impl QueryFlags {
    pub fn setup(&self) -> Result<Setup> {
        let mut setup = self.settings.setup(&self.data.from)?;
        setup.defaults.kind.clone_from(&self.kind);
        Ok(setup)
    }

    pub fn request(&self, setup: &Setup) -> Result<Request> {
        let gql = if self.gql == "-" { read_text("-".as_ref())? } else { self.gql.clone() };
        let mut request = typed_request(&gql, setup)?;
        request.settings.auto_index = self.auto_index;
        request.settings.sees_unindexed = self.unindexed;

        // What `--from` opens has the settings' index file in it already.
        let mut index_file = self.indexes.as_ref();
        if index_file.is_none()
            && self.data.from.is_empty()
            && let Some(configured) = &setup.config.indexes
        {
            tell([present::audit::using_indexes(configured)]);
            index_file = Some(configured);
        }
        if let Some(path) = index_file {
            request.settings.indexes = Some(read_indexes(path, setup)?.indexes.into());
        }
        Ok(request)
    }
}
