//! TLS towards sources: what a connection URL asks for, and how a certificate is checked.

mod certificate;
mod options;
mod verifier;

pub use options::Options;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rustls::client::WantsClientCert;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, ConfigBuilder};

use self::certificate::Certificate;
use self::verifier::{Authorities, Verifier};

static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(aws_lc_rs::default_provider()));

/// How strict a connection is, in the terms that the databases' own clients use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// Whose signature makes a server's certificate trusted.
#[derive(Clone, Debug, PartialEq)]
pub enum Trust {
    System,
    /// Mozilla's list of public authorities, which is compiled in.
    BuiltIn,
    /// The certificates in a PEM or DER file.
    File(PathBuf),
}

/// What the TLS options of a connection URL add up to.
pub struct Settings {
    pub mode: Mode,
    pub trust: Trust,
    /// Whether `verify-ca` also checks the host's name, if the certificate lists any names.
    pub checks_listed_names: bool,
    /// The files of the gateway's own certificate and key.
    identity: Option<(PathBuf, PathBuf)>,
}

impl Settings {
    /// Checks the name and the chain. Without a file of authorities, it trusts the system's.
    pub fn strict(authorities: Option<PathBuf>, identity: Option<(PathBuf, PathBuf)>) -> Self {
        Self {
            mode: Mode::VerifyFull,
            trust: authorities.map_or(Trust::System, Trust::File),
            checks_listed_names: false,
            identity,
        }
    }

    /// Reads the files anew, so that a renewed certificate needs no restart.
    pub fn client_config(&self) -> Result<ClientConfig, String> {
        let verifier = match &self.trust {
            _ if self.mode < Mode::VerifyCa => Verifier::Unchecked,
            Trust::System => Verifier::System,
            Trust::BuiltIn => Verifier::BuiltIn,
            Trust::File(path) => Verifier::Own {
                authorities: read(path, |path| Authorities::new(certificates(path)?))?,
                needs_name: self.mode == Mode::VerifyFull,
                checks_listed_names: self.checks_listed_names,
            },
        };
        let builder = builder(verifier);
        let Some((chain, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let identity = SingleCertAndKey::from(identity(chain, key)?);
        Ok(builder.with_client_cert_resolver(Arc::new(identity)))
    }
}

/// Checks the name and the chain, against the system's authorities.
pub fn strict_client_config() -> ClientConfig {
    builder(Verifier::System).with_no_client_auth()
}

fn builder(verifier: Verifier) -> ConfigBuilder<ClientConfig, WantsClientCert> {
    ClientConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()
        .expect("the default provider has the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
}

/// rustls would compare the key with the certificate itself, but it cannot read version 1.
fn identity(chain_path: &Path, key_path: &Path) -> Result<CertifiedKey, String> {
    let (public_key, chain) = read(chain_path, |path| {
        let chain = certificates(path)?;
        Ok((Certificate::parse(&chain[0])?.public_key()?, chain))
    })?;
    let key = read(key_path, |path| {
        let key = PrivateKeyDer::from_pem_slice(&std::fs::read(path)?)
            .map_err(|_| "it has no private key in PEM that is not encrypted")?;
        Ok(PROVIDER.key_provider.load_private_key(key)?)
    })?;
    if key.public_key().is_some_and(|own| own != public_key) {
        return Err(format!(
            "`{}` is not the key of `{}`",
            key_path.display(),
            chain_path.display()
        ));
    }
    Ok(CertifiedKey::new(chain, key))
}

/// Returns at least one certificate.
fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Box<dyn Error>> {
    let bytes = std::fs::read(path)?;
    let found: Vec<_> = CertificateDer::pem_slice_iter(&bytes).collect::<Result<_, _>>()?;
    if !found.is_empty() {
        return Ok(found);
    }
    let whole = CertificateDer::from(bytes);
    Certificate::parse(&whole).map_err(|_| "it has no certificate")?;
    Ok(vec![whole])
}

fn read<T>(
    path: &Path,
    reader: impl FnOnce(&Path) -> Result<T, Box<dyn Error>>,
) -> Result<T, String> {
    reader(path).map_err(|error| format!("cannot read `{}`: {error}", path.display()))
}
