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
    /// The region or multi-region whose own endpoint to use. `None` is the global endpoint.
    pub region: Option<String>,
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
            region: variable("DSLENS_REGION"),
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
    Google {
        region: Option<String>,
    },
    /// An emulator is reached over plain HTTP.
    Emulator {
        address: String,
        loopback: bool,
    },
}

impl Endpoint {
    pub fn of(target: &Target) -> Result<Self> {
        // A wrong region is an error even where an emulator takes its place.
        let google = Self::google(target.region.as_deref())?;
        match variable("DATASTORE_EMULATOR_HOST") {
            Some(setting) => Self::emulator(&setting),
            None => Ok(google),
        }
    }

    fn google(region: Option<&str>) -> Result<Self> {
        let Some(region) = region else { return Ok(Self::Google { region: None }) };
        // The region becomes part of the host that is sent the token, so it must be a single label.
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        if region.is_empty() || !region.chars().all(is_plain) {
            let cause = format!("{region:?} is not a region, such as us-central1 or eu");
            return Err(RemoteError::Target(cause));
        }
        // The console shows a multi-region database's location, which is not its endpoint's name.
        let region = match region {
            "nam5" | "nam7" => "us",
            "eur3" => "eu",
            other => other,
        };
        Ok(Self::Google { region: Some(region.to_owned()) })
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

    pub fn is_google(&self) -> bool {
        matches!(self, Self::Google { .. })
    }

    pub fn host(&self) -> String {
        self.host_of("datastore")
    }

    pub fn url(&self, path: &str) -> String {
        self.url_of("datastore", path)
    }

    /// A URL of the Firestore Admin API, which an emulator would serve itself.
    pub fn firestore_url(&self, path: &str) -> String {
        self.url_of("firestore", path)
    }

    fn host_of(&self, service: &str) -> String {
        match self {
            Self::Google { region: None } => format!("{service}.googleapis.com"),
            Self::Google { region: Some(region) } => {
                format!("{service}.{region}.rep.googleapis.com")
            }
            Self::Emulator { address, .. } => address.clone(),
        }
    }

    fn url_of(&self, service: &str, path: &str) -> String {
        let scheme = if self.is_google() { "https" } else { "http" };
        format!("{scheme}://{}/{path}", self.host_of(service))
    }

    /// Whether a token would stay on this host or travel under TLS.
    pub fn may_see_token(&self) -> bool {
        matches!(self, Self::Google { .. } | Self::Emulator { loopback: true, .. })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_has_its_own_endpoint_for_both_apis() {
        let url = |region| Endpoint::google(region).unwrap().url("v1");
        assert_eq!(url(None), "https://datastore.googleapis.com/v1");
        assert_eq!(url(Some("us-central1")), "https://datastore.us-central1.rep.googleapis.com/v1");
        assert_eq!(url(Some("nam5")), "https://datastore.us.rep.googleapis.com/v1");
        let admin = Endpoint::google(Some("eu")).unwrap().firestore_url("v1");
        assert_eq!(admin, "https://firestore.eu.rep.googleapis.com/v1");
    }

    #[test]
    fn a_region_cannot_name_another_host() {
        for region in ["", "example.com/", "us@example", "us#", "US"] {
            assert!(Endpoint::google(Some(region)).is_err(), "{region}");
        }
    }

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
