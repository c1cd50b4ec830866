//! One option of a database's connection URL, and the messages that refuse it.
//!
//! A message names the option and never repeats its value, which may be a secret.

use std::str::FromStr;

pub struct UrlOption {
    pub key: String,
    pub value: String,
    /// Whether the key may really be a piece of a password whose signs are not escaped.
    may_be_secret: bool,
}

impl UrlOption {
    /// Takes decoded keys and values, in the order in which they are written.
    pub fn list(pairs: Vec<(String, String)>) -> Vec<Self> {
        let last_at_sign = pairs.iter().rposition(|(key, value)| {
            key.contains('@') || (value.contains('@') && !["user", "password"].contains(&&**key))
        });
        let mut follows_password = false;
        let option = |(index, (key, value)): (usize, (String, String))| {
            let may_be_secret = follows_password || Some(index) <= last_at_sign;
            follows_password = normalize(&key).ends_with("password");
            Self {
                key,
                value,
                may_be_secret,
            }
        };
        pairs.into_iter().enumerate().map(option).collect()
    }

    pub fn name(&self) -> String {
        normalize(&self.key)
    }

    pub fn flag(&self) -> Result<bool, String> {
        match &*normalize(&self.value) {
            "true" | "1" | "yes" | "on" => Ok(true),
            "false" | "0" | "no" | "off" => Ok(false),
            _ => Err(self.takes("true or false")),
        }
    }

    pub fn number<T: FromStr>(&self) -> Result<T, String> {
        self.value.parse().map_err(|_| self.takes("a whole number"))
    }

    /// Returns true if the option describes the server or tunes another client, so that the gateway
    /// has nothing to do for it. It fails for an option that a key of the map replaces.
    pub fn is_needless(&self) -> Result<bool, String> {
        match &*self.name() {
            "pgbouncer"
            | "supa"
            | "workaround"
            | "uselibpqcompat"
            | "statementcachesize"
            | "reconnect"
            | "parsetime"
            | "useunicode"
            | "allowpublickeyretrieval" => Ok(true),
            // The connection is always in UTF-8.
            "charset" | "characterencoding" | "clientencoding" => Ok(true),
            "connectionlimit" | "poolsize" | "poolmaxconns" | "maxpoolsize" => {
                Err(self.refused("write `connections` beside the URL, as a key of the source"))
            }
            "pooltimeout" | "sockettimeout" | "statementtimeout" => {
                Err(self.refused("write `timeout` under `limits` in the map"))
            }
            _ => Ok(false),
        }
    }

    pub fn takes(&self, values: &str) -> String {
        format!("its option `{}` takes {values}", self.key)
    }

    pub fn refused(&self, advice: &str) -> String {
        format!("its option `{}` is not supported; {advice}", self.key)
    }

    pub fn unknown(&self) -> String {
        if self.may_be_secret {
            return "it has an unknown option, which is not shown because it may be a part of the \
                password"
                .into();
        }
        let name = self.name();
        if name.contains("ssl") || name.contains("tls") {
            self.refused("the TLS options are `sslmode`, `sslrootcert`, `sslcert` and `sslkey`")
        } else {
            self.refused("remove it")
        }
    }
}

/// Clients write the same word as `sslmode`, `ssl-mode`, `ssl_mode` and `sslMode`.
pub fn normalize(word: &str) -> String {
    word.to_ascii_lowercase().replace(['-', '_'], "")
}
