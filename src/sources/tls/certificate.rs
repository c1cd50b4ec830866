//! Reads and checks the certificates that rustls refuses, but that the databases' own manuals teach
//! people to make: version 1, self-signed, and with the host only as the common name.

use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::{CertificateError, Error};
use x509_cert::der::asn1::AnyRef;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::{Decode, Encode};

use super::PROVIDER;

#[derive(Debug)]
pub struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub fn parse(bytes: &CertificateDer) -> Result<Self, Error> {
        x509_cert::Certificate::from_der(bytes)
            .map(Self)
            .map_err(bad_encoding)
    }

    pub fn public_key(&self) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
        let key = &self.0.tbs_certificate.subject_public_key_info;
        key.to_der().map(Into::into).map_err(bad_encoding)
    }

    /// Such a certificate has no extensions, so it restricts neither its use nor its names.
    pub fn is_version_1(&self) -> bool {
        let fields = &self.0.tbs_certificate;
        fields.version == x509_cert::Version::V1 && fields.extensions.is_none()
    }

    pub fn lists_names(&self) -> bool {
        self.has_extension(rfc5280::ID_CE_SUBJECT_ALT_NAME)
    }

    pub fn check_dates(&self, now: UnixTime) -> Result<(), Error> {
        let validity = &self.0.tbs_certificate.validity;
        if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
            Err(CertificateError::NotValidYet.into())
        } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            Err(CertificateError::Expired.into())
        } else {
            Ok(())
        }
    }

    pub fn has_common_name(&self, host: &ServerName) -> bool {
        let subject = &self.0.tbs_certificate.subject;
        let mut attributes = subject.0.iter().flat_map(|part| part.0.iter());
        attributes
            .find(|attribute| attribute.oid == rfc4519::COMMON_NAME)
            .is_some_and(|name| {
                let name = name.value.value();
                name.eq_ignore_ascii_case(host.to_str().as_bytes())
            })
    }

    /// An authority that is restricted to some names never counts, because only rustls can apply
    /// such a restriction.
    pub fn is_issued_by(&self, authority: &Self) -> bool {
        self.0.tbs_certificate.issuer == authority.0.tbs_certificate.subject
            && !authority.has_extension(rfc5280::ID_CE_NAME_CONSTRAINTS)
            && self.check_signature(authority).is_ok()
    }

    fn check_signature(&self, authority: &Self) -> Result<(), Error> {
        let signed = self.0.tbs_certificate.to_der().map_err(bad_encoding)?;
        let stated = self.0.signature_algorithm.to_der().map_err(bad_encoding)?;
        let stated = AnyRef::from_der(&stated).map_err(bad_encoding)?.value();
        let algorithms = PROVIDER.signature_verification_algorithms.all.iter();
        let algorithms = algorithms.filter(|known| *known.signature_alg_id() == *stated);
        authority.verify(algorithms, &signed, self.0.signature.raw_bytes())
    }

    /// Checks that this certificate's key made the signature, with one of the algorithms.
    pub fn verify<'a>(
        &self,
        algorithms: impl IntoIterator<Item = &'a &'static dyn SignatureVerificationAlgorithm>,
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), Error> {
        let key = self.public_key()?;
        let key = webpki::RawPublicKeyEntity::try_from(&key).map_err(bad_encoding)?;
        let mut algorithms = algorithms.into_iter();
        algorithms
            .any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
            .then_some(())
            .ok_or(CertificateError::BadSignature.into())
    }

    fn has_extension(&self, id: ObjectIdentifier) -> bool {
        let mut extensions = self.0.tbs_certificate.extensions.iter().flatten();
        extensions.any(|extension| extension.extn_id == id)
    }
}

fn bad_encoding(_: impl std::error::Error) -> Error {
    CertificateError::BadEncoding.into()
}
