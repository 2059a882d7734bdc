//! The flags of Google's emulators, which `serve` and its stand-in for `gcloud` both take.

use std::path::{Path, PathBuf};

use clap::Args;

use super::server_flags::USUAL_PROJECT;
use crate::error::{ErrorKind, Result};
use crate::model::text::counted;
use crate::serve::Service;

#[derive(Args)]
#[command(next_help_heading = "The flags of Google's emulators")]
pub struct EmulatorFlags {
    /// A managed export to load first
    #[arg(long, value_name = "PATH")]
    pub import_data: Option<PathBuf>,
    /// At the end, write a managed export inside this folder
    #[arg(long, value_name = "FOLDER")]
    export_on_exit: Option<PathBuf>,
    /// Refuse the queries that --index-file does not serve, as --indexes does
    #[arg(long, requires = "index_file")]
    require_indexes: bool,
    /// The index file for --require-indexes
    #[arg(long, value_name = "FILE")]
    index_file: Option<PathBuf>,
    /// Only 1 is modelled, since every read is strongly consistent
    #[arg(long, value_name = "FRACTION")]
    consistency: Option<f64>,
    /// Only datastore-mode is modelled
    #[arg(long, value_name = "MODE")]
    pub database_mode: Option<String>,
    /// This is how dslens always behaves, unless --profile says otherwise
    #[arg(long)]
    pub use_firestore_in_datastore_mode: bool,
    /// This is how dslens always behaves, unless there is a --db
    #[arg(long, overrides_with = "store_on_disk")]
    no_store_on_disk: bool,
    #[arg(long, hide = true, overrides_with = "no_store_on_disk")]
    store_on_disk: bool,
    #[arg(long, hide = true)]
    pub data_dir: Option<PathBuf>,
    #[arg(long, hide = true)]
    rules: Option<PathBuf>,
    // Older harnesses pass this to ask for the v1 API, which is the only one here.
    #[arg(long, hide = true)]
    no_legacy: bool,
    // These are gcloud's own, and say only how much it prints.
    #[arg(long, short, hide = true)]
    quiet: bool,
    #[arg(long, hide = true)]
    verbosity: Option<String>,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true)]
    user_output_enabled: Option<String>,
    #[arg(long, hide = true)]
    no_user_output_enabled: bool,
}

impl EmulatorFlags {
    /// Names what was asked for and is not modelled. It is an error if no test could pass without it.
    pub fn not_modelled(&self) -> Result<Vec<String>> {
        if let Some(mode) = self.database_mode.as_deref().filter(|mode| *mode != "datastore-mode") {
            let cause = format!("--database-mode={mode} is not modelled, only datastore-mode is");
            return Err(ErrorKind::Usage.because(cause));
        }

        let mut warnings = Vec::new();
        if let Some(fraction) = self.consistency.filter(|fraction| *fraction < 1.0) {
            warnings.push(format!(
                "--consistency={fraction} is not modelled: every read is strongly consistent"
            ));
        }
        // The Datastore emulator keeps its data in its folder unless it is told not to.
        if self.store_on_disk || (self.data_dir.is_some() && !self.no_store_on_disk) {
            let flag = if self.store_on_disk { "--store-on-disk" } else { "--data-dir" };
            warnings.push(format!(
                "{flag} is not modelled: only `dslens serve --db FILE` keeps data between runs"
            ));
        }
        if self.rules.is_some() {
            warnings.push("--rules is not modelled: Datastore has no security rules".to_owned());
        }
        if self.index_file.is_some() && !self.require_indexes {
            warnings.push("--index-file has no effect without --require-indexes".to_owned());
        }
        Ok(warnings)
    }

    /// The index file that queries are held to.
    pub fn required_indexes(&self) -> Option<&PathBuf> {
        if self.require_indexes { self.index_file.as_ref() } else { None }
    }

    pub fn is_silent(&self) -> bool {
        let enabled = self.user_output_enabled.as_deref().unwrap_or("true");
        self.no_user_output_enabled || enabled.eq_ignore_ascii_case("false")
    }

    /// Takes relative paths to start from this folder, and not from this process's own.
    pub fn resolve_from(&mut self, folder: &Path) {
        let paths = [
            &mut self.import_data,
            &mut self.export_on_exit,
            &mut self.index_file,
            &mut self.data_dir,
        ];
        for path in paths.into_iter().flatten() {
            *path = folder.join(&path);
        }
    }

    /// Writes the export that `--export-on-exit` asks for, and says where it is.
    pub fn export_on_exit(&self, service: &Service) -> Result<Option<String>> {
        let Some(parent) = &self.export_on_exit else { return Ok(None) };
        let written = service.export_on_exit(parent, USUAL_PROJECT).map_err(|status| {
            ErrorKind::Io.because(format!("--export-on-exit failed: {}", status.message))
        })?;
        let entities = counted(written.entities, "entity");
        Ok(Some(format!("exported {entities} to {}", written.metadata.display())))
    }
}
