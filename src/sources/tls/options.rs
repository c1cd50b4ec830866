//! The TLS options of a connection URL, as the common database clients spell them.
//!
//! An option either takes effect or is refused. If two options ask for different strictness, the
//! stricter one wins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Mode, Settings, Trust};
use crate::sources::url_option::{UrlOption, normalize};

#[derive(Default)]
pub struct Options {
    /// The mode that each option asks for, by the option's name. A repeated option replaces itself.
    modes: BTreeMap<String, Mode>,
    /// `require_ssl=true` checks everything, unless another option says what to check.
    checks_by_default: bool,
    skips_authority: bool,
    skips_name: bool,
    distrusts_public_authorities: bool,
    authority: Option<PathBuf>,
    trusts_system: bool,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl Options {
    /// Stores an option and returns true if it is a TLS option. Files are found from `folder`.
    pub fn take(&mut self, option: &UrlOption, folder: &Path) -> Result<bool, String> {
        let file = || Some(folder.join(&option.value));
        let word = normalize(&option.value);
        match &*option.name() {
            "sslmode" => self.ask(option, sslmode(&word).ok_or_else(|| option.takes(MODES))?),
            "ssl" | "usessl" => self.ask(option, ssl(option)?),
            "tls" => match &*word {
                "skipverify" => self.ask(option, Mode::Require),
                "preferred" => self.ask(option, Mode::Prefer),
                _ if option.flag()? => self.ask(option, Mode::VerifyFull),
                _ => self.ask(option, Mode::Disable),
            },
            "sslaccept" => match &*word {
                "strict" => self.ask(option, Mode::VerifyFull),
                "acceptinvalidcerts" => self.ask(option, Mode::Require),
                _ => return Err(option.takes("strict or accept_invalid_certs")),
            },
            "requiressl" => self.checks_by_default = self.ask_if_true(option, Mode::Require)?,
            "verifyca" | "sslverifycert" | "verifyservercertificate" => {
                self.skips_authority = !self.ask_if_true(option, Mode::VerifyCa)?;
            }
            "verifyidentity" | "sslverifyidentity" => {
                self.skips_name = !self.ask_if_true(option, Mode::VerifyFull)?;
            }
            "builtinroots" => self.distrusts_public_authorities = !option.flag()?,
            "sslrootcert" if option.value == "system" => {
                self.trusts_system = true;
                self.ask(option, Mode::VerifyFull);
            }
            "sslrootcert" | "sslca" => self.authority = file(),
            "sslcert" => self.certificate = file(),
            "sslkey" => self.key = file(),
            // These ask for what the gateway does anyway.
            "sslsni" if word == "1" => {}
            "sslcompression" if word == "0" => {}
            "sslminprotocolversion" if word == "tlsv1.2" => {}
            "gssencmode" if word == "disable" || word == "prefer" => {}
            "sslidentity" => {
                return Err(option.refused(
                    "convert the PKCS#12 file to PEM, and write `sslcert=FILE&sslkey=FILE`",
                ));
            }
            "sslpassword" => {
                return Err(option.refused("give `sslkey` a key that is not encrypted"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `public` is trusted if the URL names no authority.
    pub fn finish(self, public: Trust) -> Result<Settings, String> {
        let mode = self.mode()?;
        let trust = match self.authority {
            Some(file) => Trust::File(file),
            None if self.distrusts_public_authorities && mode >= Mode::VerifyCa => {
                return Err("`built_in_roots=false` needs `sslrootcert=FILE`".into());
            }
            None if self.trusts_system => Trust::System,
            None => public,
        };
        let identity = match (self.certificate, self.key) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            (None, Some(_)) => return Err("`sslkey` needs `sslcert=FILE`".into()),
            (Some(_), None) => {
                let problem = "`sslcert` is the gateway's own certificate, and needs \
                    `sslkey=FILE`; for the server's authority, write `sslrootcert=FILE`";
                return Err(problem.into());
            }
        };
        Ok(Settings {
            mode,
            trust,
            checks_listed_names: false,
            identity,
        })
    }

    fn mode(&self) -> Result<Mode, String> {
        let asking = |wanted: fn(Mode) -> bool| {
            let mut modes = self.modes.iter();
            modes.find_map(|(key, mode)| wanted(*mode).then_some(key))
        };
        if let Some(off) = asking(|mode| mode == Mode::Disable) {
            return match asking(|mode| mode >= Mode::Require) {
                Some(on) => Err(format!(
                    "`{off}` turns TLS off, and `{on}` needs it; remove one of them"
                )),
                None => Ok(Mode::Disable),
            };
        }
        let has_sslmode = self.modes.keys().any(|key| normalize(key) == "sslmode");
        let implied = [
            (self.authority.is_some(), Mode::VerifyCa),
            (self.certificate.is_some(), Mode::Require),
            (self.checks_by_default && !has_sslmode, self.checks_left()),
        ];
        let implied = implied
            .into_iter()
            .filter_map(|(holds, mode)| holds.then_some(mode));
        let asked = self.modes.values().copied();
        Ok(asked.chain(implied).max().unwrap_or(Mode::Prefer))
    }

    fn checks_left(&self) -> Mode {
        match (self.skips_authority, self.skips_name) {
            (true, _) => Mode::Require,
            (false, true) => Mode::VerifyCa,
            (false, false) => Mode::VerifyFull,
        }
    }

    fn ask(&mut self, option: &UrlOption, mode: Mode) {
        self.modes.insert(option.key.clone(), mode);
    }

    fn ask_if_true(&mut self, option: &UrlOption, mode: Mode) -> Result<bool, String> {
        let is_true = option.flag()?;
        if is_true {
            self.ask(option, mode);
        }
        Ok(is_true)
    }
}

const MODES: &str = "disable, prefer, require, verify-ca or verify-full";

fn sslmode(word: &str) -> Option<Mode> {
    Some(match word {
        "disable" | "disabled" => Mode::Disable,
        "allow" | "prefer" | "preferred" => Mode::Prefer,
        "require" | "required" | "noverify" => Mode::Require,
        "verifyca" => Mode::VerifyCa,
        "verifyfull" | "verifyidentity" => Mode::VerifyFull,
        _ => return None,
    })
}

/// `ssl=true` means `require`, as in libpq. Clients for Node.js also put JSON here.
fn ssl(option: &UrlOption) -> Result<Mode, String> {
    match (option.flag(), &*option.value.replace(' ', "")) {
        (Ok(true), _) | (_, r#"{"rejectUnauthorized":false}"#) => Ok(Mode::Require),
        (Ok(false), _) => Ok(Mode::Disable),
        (_, r#"{"rejectUnauthorized":true}"#) => Ok(Mode::VerifyFull),
        (_, word) => sslmode(&normalize(word))
            .ok_or_else(|| option.takes("true or false; for more, write `sslmode=verify-full`")),
    }
}
