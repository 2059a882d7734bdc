//! The access token. It lives in memory only, and has no `Debug` or `Display` to leak through.

use std::process::{Command, Stdio};

use super::target::{Endpoint, Target, variable};
use super::{RemoteError, Result};
use crate::model::text::{command_words, printable};

const DEFAULT_COMMAND: &str = if cfg!(windows) {
    "gcloud.cmd auth print-access-token"
} else {
    "gcloud auth print-access-token"
};

pub struct AccessToken {
    secret: String,
    /// The command that printed it, and can print another.
    command: Option<String>,
}

impl AccessToken {
    /// An emulator needs none, so it gets one only if the user gave one and it is on this host.
    pub fn find(target: &Target, endpoint: &Endpoint) -> Result<Option<Self>> {
        if !endpoint.may_see_token() {
            return Ok(None);
        }

        let token = if let Some(command) = &target.token_command {
            Self::printed_by(command)?
        } else if let Some(text) = variable("DSLENS_ACCESS_TOKEN") {
            Self { secret: checked(&text)?, command: None }
        } else if let Some(command) = variable("DSLENS_TOKEN_COMMAND") {
            Self::printed_by(&command)?
        } else if endpoint.is_google() {
            Self::printed_by(DEFAULT_COMMAND)?
        } else {
            return Ok(None);
        };
        Ok(Some(token))
    }

    fn printed_by(command: &str) -> Result<Self> {
        Ok(Self { secret: run(command)?, command: Some(command.to_owned()) })
    }

    /// Runs the command again, since tokens expire within the hour. Says whether the token changed.
    pub fn renew(&mut self) -> Result<bool> {
        let Some(command) = &self.command else { return Ok(false) };
        let old = std::mem::replace(&mut self.secret, run(command)?);
        Ok(old != self.secret)
    }

    pub fn header(&self) -> String {
        format!("Bearer {}", self.secret)
    }

    /// Takes the token out of a text, since a server or a proxy may quote the request in its error.
    pub fn hide_in(&self, text: &str) -> String {
        text.replace(&self.secret, "[token]")
    }
}

/// The token goes into a header, so it may hold no space and no control character.
fn checked(text: &str) -> Result<String> {
    let token = text.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(RemoteError::Token("expected a token alone on one line".to_owned()));
    }
    Ok(token.to_owned())
}

/// Errors name the program alone: its arguments and its output may hold the token.
fn run(command: &str) -> Result<String> {
    let words = command_words(command);
    let Some((program, arguments)) = words.split_first() else {
        return Err(RemoteError::Token("the command is empty or has an open quote".to_owned()));
    };

    let name = printable(program);
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output =
        output.map_err(|error| RemoteError::Token(format!("{name} did not start ({error})")))?;
    if !output.status.success() {
        let status = output.status;
        let message = format!("{name} failed ({status}), so run it yourself to see why");
        return Err(RemoteError::Token(message));
    }
    checked(&String::from_utf8_lossy(&output.stdout))
}
