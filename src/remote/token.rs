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

pub struct Token {
    secret: String,
    command: Option<String>,
}

impl Token {
    /// An emulator needs none, so it gets one only if the user gave one and it is on this host.
    pub fn find(target: &Target, endpoint: &Endpoint) -> Result<Option<Self>> {
        if !endpoint.may_see_token() {
            return Ok(None);
        }
        let command = match (&target.token_command, variable("DSLENS_ACCESS_TOKEN")) {
            (Some(command), _) => Some(command.clone()),
            (None, Some(text)) => return Ok(Some(Self { secret: checked(&text)?, command: None })),
            (None, None) => variable("DSLENS_TOKEN_COMMAND").or_else(|| {
                if *endpoint == Endpoint::Google { Some(DEFAULT_COMMAND.to_owned()) } else { None }
            }),
        };
        command.map(|it| Ok(Self { secret: run(&it)?, command: Some(it) })).transpose()
    }

    /// Tokens expire within the hour. Says whether the command gave a different one.
    pub fn renew(&mut self) -> Result<bool> {
        let Some(command) = &self.command else { return Ok(false) };
        let old = std::mem::replace(&mut self.secret, run(command)?);
        Ok(old != self.secret)
    }

    pub fn header(&self) -> String {
        format!("Bearer {}", self.secret)
    }

    /// A server or a proxy may quote the request in its error.
    pub fn hide_in(&self, text: &str) -> String {
        text.replace(&self.secret, "[token]")
    }
}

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
    let fault = |what: String| RemoteError::Token(format!("{} {what}", printable(program)));
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.map_err(|error| fault(format!("did not start ({error})")))?;
    if !output.status.success() {
        return Err(fault(format!("failed ({}), so run it yourself to see why", output.status)));
    }
    checked(&String::from_utf8_lossy(&output.stdout))
}
