//! Decides whether a server's certificate is trusted.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{
    WebPkiServerVerifier, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme, crypto,
};

use super::PROVIDER;
use super::certificate::Certificate;

/// This is loaded on first use, so that a machine with no certificates can still reach servers
/// without TLS.
static SYSTEM: LazyLock<Result<rustls_platform_verifier::Verifier, Error>> =
    LazyLock::new(|| rustls_platform_verifier::Verifier::new(PROVIDER.clone()));

static BUILT_IN: LazyLock<Arc<WebPkiServerVerifier>> = LazyLock::new(|| {
    let roots = webpki_roots::TLS_SERVER_ROOTS.iter().cloned().collect();
    WebPkiServerVerifier::builder_with_provider(Arc::new(roots), PROVIDER.clone())
        .build()
        .expect("the list of authorities is not empty")
});

/// With public authorities the name is always checked, because anyone can get their certificate for
/// some other name.
#[derive(Debug)]
pub enum Verifier {
    Unchecked,
    System,
    BuiltIn,
    Own {
        authorities: Authorities,
        needs_name: bool,
        checks_listed_names: bool,
    },
}

/// The certificates that a URL names as the only ones to trust.
#[derive(Debug)]
pub struct Authorities {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
}

impl Authorities {
    pub fn new(
        certificates: Vec<CertificateDer<'static>>,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let mut roots = RootCertStore::empty();
        for certificate in &certificates {
            roots.add(certificate.clone())?;
        }
        Ok(Self {
            certificates,
            roots,
        })
    }

    fn contains(&self, certificate: &CertificateDer) -> bool {
        self.certificates.iter().any(|own| own == certificate)
    }

    fn has_issued(&self, certificate: &Certificate) -> bool {
        let mut authorities = self.certificates.iter().flat_map(Certificate::parse);
        authorities.any(|authority| certificate.is_issued_by(&authority))
    }

    fn check_chain(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        now: UnixTime,
    ) -> Result<(), Error> {
        if self.contains(certificate) {
            return Certificate::parse(certificate)?.check_dates(now);
        }
        match version_1(certificate) {
            Some(old) if self.has_issued(&old) => old.check_dates(now),
            Some(_) => Err(CertificateError::UnknownIssuer.into()),
            None => verify_server_cert_signed_by_trust_anchor(
                &ParsedCertificate::try_from(certificate)?,
                &self.roots,
                chain,
                now,
                PROVIDER.signature_verification_algorithms.all,
            ),
        }
    }

    /// The common name counts only in a certificate that lists no names, as in `psql`.
    fn check_name(&self, certificate: &CertificateDer, host: &ServerName) -> Result<(), Error> {
        let Some(nameless) = without_names(certificate) else {
            return verify_server_name(&ParsedCertificate::try_from(certificate)?, host);
        };
        let is_direct = self.contains(certificate) || self.has_issued(&nameless);
        if is_direct && nameless.has_common_name(host) {
            Ok(())
        } else {
            Err(CertificateError::NotValidForName.into())
        }
    }
}

fn version_1(certificate: &CertificateDer) -> Option<Certificate> {
    Certificate::parse(certificate)
        .ok()
        .filter(Certificate::is_version_1)
}

fn without_names(certificate: &CertificateDer) -> Option<Certificate> {
    Certificate::parse(certificate)
        .ok()
        .filter(|certificate| !certificate.lists_names())
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        host: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self {
            Self::Unchecked => Ok(ServerCertVerified::assertion()),
            Self::System => {
                let system = SYSTEM.as_ref().map_err(Error::clone)?;
                system.verify_server_cert(certificate, chain, host, ocsp, now)
            }
            Self::BuiltIn => BUILT_IN.verify_server_cert(certificate, chain, host, ocsp, now),
            Self::Own {
                authorities,
                needs_name,
                checks_listed_names,
            } => {
                authorities.check_chain(certificate, chain, now)?;
                let may_be_another_hosts =
                    || !authorities.contains(certificate) && without_names(certificate).is_none();
                if *needs_name || (*checks_listed_names && may_be_another_hosts()) {
                    authorities.check_name(certificate, host)?;
                }
                Ok(ServerCertVerified::assertion())
            }
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let known = &PROVIDER.signature_verification_algorithms;
        let Some(old) = version_1(certificate) else {
            return crypto::verify_tls12_signature(message, certificate, signed, known);
        };
        let schemes = known.mapping.iter();
        let algorithms = schemes
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms);
        old.verify(algorithms, message, signed.signature())
            .map(|()| HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let known = &PROVIDER.signature_verification_algorithms;
        let Some(old) = version_1(certificate) else {
            return crypto::verify_tls13_signature(message, certificate, signed, known);
        };
        crypto::verify_tls13_signature_with_raw_key(message, &old.public_key()?, signed, known)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER
            .signature_verification_algorithms
            .supported_schemes()
    }
}
