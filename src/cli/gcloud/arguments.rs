//! Which of gcloud's commands a call asks for.

use clap::Parser;

use super::relay::GcloudCall;
use crate::cli::emulator_flags::EmulatorFlags;
use crate::error::{Error, ErrorKind, Result};
use crate::serve::ImitatedEmulator;

const ANSWERED: &str = "it answers only `emulators datastore start` and `env-init`, `emulators \
                        firestore start --database-mode=datastore-mode`, and `components list`";

/// gcloud takes its flags anywhere among the words of a command.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true, args_override_self = true)]
pub struct GcloudArguments {
    words: Vec<String>,
    #[arg(long)]
    pub project: Option<String>,
    #[arg(long)]
    pub host_port: Option<String>,
    #[command(flatten)]
    pub emulator: EmulatorFlags,
    #[arg(long)]
    pub format: Option<String>,
    #[arg(long)]
    pub filter: Option<String>,
    /// The stand-in has no other state.
    #[arg(long)]
    only_local_state: bool,
}

pub enum GcloudCommand {
    Start(ImitatedEmulator),
    EnvInit,
    ListComponents,
}

impl GcloudArguments {
    pub fn read(call: &GcloudCall) -> Result<(GcloudCommand, Self)> {
        let mut arguments = Self::try_parse_from(&call.arguments).map_err(|error| {
            let message = error.to_string();
            let first_line = message.lines().next().unwrap_or_default();
            refusal(call, first_line.trim_start_matches("error: "))
        })?;
        arguments.emulator.resolve_from(&call.folder);
        if arguments.project.is_none() {
            arguments.project.clone_from(&call.project);
        }
        let command = arguments.command().ok_or_else(|| refusal(call, "it has no such command"))?;
        Ok((command, arguments))
    }

    fn command(&self) -> Option<GcloudCommand> {
        let words: Vec<&str> = self.words.iter().map(String::as_str).collect();
        let words = match &words[..] {
            ["alpha" | "beta", rest @ ..] => rest,
            all => all,
        };
        let flags = &self.emulator;
        Some(match words {
            ["emulators", "datastore", "start"] if flags.use_firestore_in_datastore_mode => {
                GcloudCommand::Start(ImitatedEmulator::DatastoreInFirestoreMode)
            }
            ["emulators", "datastore", "start"] => {
                GcloudCommand::Start(ImitatedEmulator::Datastore)
            }
            // Without a mode, this emulator is Firestore's own, which has another API.
            ["emulators", "firestore", "start"] if flags.database_mode.is_some() => {
                GcloudCommand::Start(ImitatedEmulator::Firestore)
            }
            ["emulators", "datastore", "env-init"] => GcloudCommand::EnvInit,
            ["components", "list"] => GcloudCommand::ListComponents,
            _ => return None,
        })
    }
}

/// Names the command by its first words alone, since a later argument could be a secret.
fn refusal(call: &GcloudCall, why: &str) -> Error {
    const SHOWN_WORDS: usize = 4;
    let words = call.arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'));
    let command: Vec<_> = ["gcloud"].into_iter().chain(words.take(SHOWN_WORDS)).collect();
    let command = command.join(" ");
    ErrorKind::Usage.because(format!("dslens's stand-in refuses `{command}`: {why}; {ANSWERED}"))
}
