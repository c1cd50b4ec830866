//! How strictly a server's certificate is checked, in the terms that the databases' own clients
//! use.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(crypto::aws_lc_rs::default_provider()));

/// This is loaded on first use, so that a machine with no certificates can still reach servers
/// without TLS.
static SYSTEM: LazyLock<Result<rustls_platform_verifier::Verifier, Error>> =
    LazyLock::new(|| rustls_platform_verifier::Verifier::new(PROVIDER.clone()));

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// The TLS options of a connection URL.
#[derive(Default)]
pub struct Options {
    pub mode: Option<Mode>,
    /// A PEM file of the only authorities to trust.
    pub authority: Option<PathBuf>,
}

impl Options {
    /// Stores an option and returns true if it is a TLS option, as PostgreSQL or MySQL spells it.
    pub fn take(&mut self, key: &str, value: &str, folder: &Path) -> Result<bool, &'static str> {
        let normalize = |word: &str| word.to_ascii_lowercase().replace(['-', '_'], "");
        match normalize(key).as_str() {
            "sslmode" => {
                self.mode = Some(match normalize(value).as_str() {
                    "disable" | "disabled" => Mode::Disable,
                    "allow" | "prefer" | "preferred" => Mode::Prefer,
                    "require" | "required" => Mode::Require,
                    "verifyca" => Mode::VerifyCa,
                    "verifyfull" | "verifyidentity" => Mode::VerifyFull,
                    _ => {
                        return Err(
                            "`sslmode` is one of disable, prefer, require, verify-ca, verify-full",
                        );
                    }
                });
            }
            "sslrootcert" if value == "system" => self.mode = self.mode.or(Some(Mode::VerifyFull)),
            "sslrootcert" | "sslca" => self.authority = Some(folder.join(value)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// If an authority is named, the certificate is checked against it unless TLS is disabled.
    pub fn mode(&self) -> Mode {
        match self.mode.unwrap_or(Mode::Prefer) {
            Mode::Prefer | Mode::Require if self.authority.is_some() => Mode::VerifyCa,
            mode => mode,
        }
    }

    pub fn client_config(&self) -> Result<ClientConfig, String> {
        let custom_authority = self.authority.as_deref().map(|path| {
            authority(path).map_err(|error| {
                format!(
                    "cannot read the certificates in `{}`: {error}",
                    path.display()
                )
            })
        });
        Ok(client_config(Verifier {
            mode: self.mode(),
            custom_authority: custom_authority.transpose()?,
        }))
    }
}

/// Checks the name and the chain, against the system's authorities.
pub fn strict_client_config() -> ClientConfig {
    client_config(Verifier {
        mode: Mode::VerifyFull,
        custom_authority: None,
    })
}

fn client_config(verifier: Verifier) -> ClientConfig {
    ClientConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()
        .expect("the default provider has the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth()
}

fn authority(path: &Path) -> Result<Arc<WebPkiServerVerifier>, Box<dyn std::error::Error>> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(path)? {
        roots.add(certificate?)?;
    }
    Ok(WebPkiServerVerifier::builder_with_provider(Arc::new(roots), PROVIDER.clone()).build()?)
}

#[derive(Debug)]
struct Verifier {
    mode: Mode,
    custom_authority: Option<Arc<WebPkiServerVerifier>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let trusted: &dyn ServerCertVerifier = match &self.custom_authority {
            _ if self.mode < Mode::VerifyCa => return Ok(ServerCertVerified::assertion()),
            Some(custom_authority) => &**custom_authority,
            None => SYSTEM.as_ref().map_err(Error::clone)?,
        };
        match trusted.verify_server_cert(certificate, chain, name, ocsp, now) {
            // Anyone can get a public authority's certificate for some other name.
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if self.mode == Mode::VerifyCa && self.custom_authority.is_some() => {
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &PROVIDER.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &PROVIDER.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER
            .signature_verification_algorithms
            .supported_schemes()
    }
}
