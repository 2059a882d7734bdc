//! Which database to read, and at which address.

use std::net::IpAddr;

use ureq::http::uri::Authority;

use super::{RemoteError, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub project: String,
    /// Empty for the default database.
    pub database: String,
    pub namespace: String,
    /// A command that prints an access token. `None` leaves that to the environment, and then to
    /// gcloud.
    pub token_command: Option<String>,
}

impl Target {
    /// The project is empty if the environment names none, which [`super::Client::new`] reports.
    pub fn from_env() -> Self {
        let project = variable("DATASTORE_PROJECT_ID").or_else(|| variable("GOOGLE_CLOUD_PROJECT"));
        Self {
            project: project.unwrap_or_default(),
            database: variable("DATASTORE_DATABASE_ID").unwrap_or_default(),
            ..Self::default()
        }
    }

    /// The database as the API spells it, where the console's `(default)` is empty.
    pub(super) fn database_id(&self) -> &str {
        if self.database == "(default)" { "" } else { &self.database }
    }

    /// The ids go into a URL and a header, so they may hold nothing with a meaning there.
    pub(super) fn check(&self) -> Result<()> {
        if self.project.is_empty() {
            return Err(RemoteError::NoProject);
        }
        for (what, id) in [("project", self.project.as_str()), ("database", self.database_id())] {
            let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:~".contains(c));
            if !is_plain || id.starts_with('.') {
                return Err(RemoteError::Target(format!("{id:?} is not a {what} id")));
            }
        }
        Ok(())
    }
}

/// Reads an environment variable. One that is blank counts as not set.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_owned();
    if value.is_empty() { None } else { Some(value) }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Google,
    /// An emulator is reached over plain HTTP.
    Emulator {
        address: String,
        loopback: bool,
    },
}

impl Endpoint {
    pub fn from_env() -> Result<Self> {
        match variable("DATASTORE_EMULATOR_HOST") {
            Some(setting) => Self::emulator(&setting),
            None => Ok(Self::Google),
        }
    }

    fn emulator(setting: &str) -> Result<Self> {
        let address = setting.strip_prefix("http://").unwrap_or(setting).trim_end_matches('/');
        // gcloud prints `::1:8081` for an emulator on IPv6 loopback.
        let address = match address.strip_prefix("::1:") {
            Some(port) => format!("[::1]:{port}"),
            None => address.to_owned(),
        };

        // What comes before an `@` is a user's name, however much it looks like a host.
        let authority = match address.parse::<Authority>() {
            Ok(authority) if !address.contains('@') => authority,
            _ => {
                let usage =
                    "DATASTORE_EMULATOR_HOST must be a host and port, such as localhost:8081";
                return Err(RemoteError::Target(usage.to_owned()));
            }
        };

        let host = authority.host().trim_matches(['[', ']']);
        let loopback = host.eq_ignore_ascii_case("localhost")
            || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
        Ok(Self::Emulator { address, loopback })
    }

    pub fn host(&self) -> &str {
        match self {
            Self::Google => "datastore.googleapis.com",
            Self::Emulator { address, .. } => address,
        }
    }

    pub fn url(&self, path: &str) -> String {
        let scheme = if *self == Self::Google { "https" } else { "http" };
        format!("{scheme}://{}/{path}", self.host())
    }

    /// A URL of the Firestore Admin API, which an emulator would serve itself.
    pub fn firestore_url(&self, path: &str) -> String {
        match self {
            Self::Google => format!("https://firestore.googleapis.com/{path}"),
            Self::Emulator { .. } => self.url(path),
        }
    }

    /// Whether a token would stay on this host or travel under TLS.
    pub fn may_see_token(&self) -> bool {
        matches!(self, Self::Google | Self::Emulator { loopback: true, .. })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_emulator_may_see_a_token() {
        let sees = |setting| Endpoint::emulator(setting).ok().map(|it| it.may_see_token());
        for setting in ["localhost:8081", "http://127.0.0.1:1/", "[::1]:8081", "::1:8081"] {
            assert_eq!(sees(setting), Some(true), "{setting}");
        }
        for setting in ["datastore:8081", "localhost.example:1", "127.0.0.1.example:1"] {
            assert_eq!(sees(setting), Some(false), "{setting}");
        }
        for setting in ["localhost:1@example:2", "example/localhost", "https://localhost:1"] {
            assert_eq!(sees(setting), None, "{setting}");
        }
    }
}
