//! The signature algorithms of JWTs, and the public keys that check them. The cryptography is
//! aws-lc's.

use aws_lc_rs::signature::{
    self as aws, RsaParameters, RsaPublicKeyComponents, UnparsedPublicKey, VerificationAlgorithm,
};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value;

/// A value of `alg`. There is none for `none` or for a shared secret.
#[derive(Clone, Copy)]
pub struct Algorithm {
    pub name: &'static str,
    scheme: Scheme,
}

#[derive(Clone, Copy)]
enum Scheme {
    Rsa(&'static RsaParameters),
    /// The curve's name is the `crv` of its keys.
    Curve(&'static str, &'static dyn VerificationAlgorithm),
}

const ED25519: &str = "Ed25519";
/// The older name of `Ed25519` as an algorithm (RFC 9864).
const EDDSA: &str = "EdDSA";

impl Algorithm {
    pub fn named(name: &str) -> Option<Self> {
        use Scheme::{Curve, Rsa};
        let all = [
            ("RS256", Rsa(&aws::RSA_PKCS1_2048_8192_SHA256)),
            ("RS384", Rsa(&aws::RSA_PKCS1_2048_8192_SHA384)),
            ("RS512", Rsa(&aws::RSA_PKCS1_2048_8192_SHA512)),
            ("PS256", Rsa(&aws::RSA_PSS_2048_8192_SHA256)),
            ("PS384", Rsa(&aws::RSA_PSS_2048_8192_SHA384)),
            ("PS512", Rsa(&aws::RSA_PSS_2048_8192_SHA512)),
            ("ES256", Curve("P-256", &aws::ECDSA_P256_SHA256_FIXED)),
            ("ES384", Curve("P-384", &aws::ECDSA_P384_SHA384_FIXED)),
            ("ES512", Curve("P-521", &aws::ECDSA_P521_SHA512_FIXED)),
            (
                "ES256K",
                Curve("secp256k1", &aws::ECDSA_P256K1_SHA256_FIXED),
            ),
            (EDDSA, Curve(ED25519, &aws::ED25519)),
            (ED25519, Curve(ED25519, &aws::ED25519)),
        ];
        let (name, scheme) = all.into_iter().find(|(known, _)| *known == name)?;
        Some(Self { name, scheme })
    }

    fn has_name(self, name: &str) -> bool {
        let is_edwards = |name| matches!(name, EDDSA | ED25519);
        self.name == name || is_edwards(self.name) && is_edwards(name)
    }
}

/// One key of a JSON Web Key Set (RFC 7517).
pub struct PublicKey {
    id: Option<Value>,
    /// If the key names an algorithm, it checks no other.
    algorithm: Option<String>,
    material: Material,
}

enum Material {
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
    Point { curve: String, bytes: Vec<u8> },
}

impl PublicKey {
    /// Returns `None` for a key that is malformed, of an unknown type, or not for signatures.
    pub fn from_jwk(jwk: &Value) -> Option<Self> {
        if jwk.get("use").is_some_and(|purpose| purpose != "sig") {
            return None;
        }
        let bytes = |member: &str| BASE64_URL_SAFE_NO_PAD.decode(jwk[member].as_str()?).ok();
        // Some issuers write a number with a sign byte, and some without its leading zeros.
        let number = |member: &str| -> Option<Vec<u8>> {
            let digits = bytes(member)?.into_iter();
            Some(digits.skip_while(|byte| *byte == 0).collect())
        };
        let material = match (jwk["kty"].as_str()?, jwk["crv"].as_str()) {
            ("RSA", _) => Material::Rsa(RsaPublicKeyComponents {
                n: number("n")?,
                e: number("e")?,
            }),
            ("EC", Some(curve)) => Material::Point {
                curve: curve.into(),
                bytes: uncompressed_point(curve, [number("x")?, number("y")?])?,
            },
            ("OKP", Some(ED25519)) => Material::Point {
                curve: ED25519.into(),
                bytes: bytes("x")?,
            },
            _ => return None,
        };
        let algorithm = match jwk.get("alg") {
            Some(name) => Some(name.as_str()?.into()),
            None => None,
        };
        Some(Self {
            id: jwk.get("kid").cloned(),
            algorithm,
            material,
        })
    }

    /// Whether this key may have made a signature with this algorithm and this `kid`.
    pub fn fits(&self, algorithm: Algorithm, id: Option<&str>) -> bool {
        let has_type = match (&self.material, algorithm.scheme) {
            (Material::Rsa(_), Scheme::Rsa(_)) => true,
            (Material::Point { curve, .. }, Scheme::Curve(needed, _)) => curve == needed,
            _ => false,
        };
        has_type
            && (self.algorithm.as_ref()).is_none_or(|own| algorithm.has_name(own))
            && (self.id.as_ref().zip(id)).is_none_or(|(own, id)| own == id)
    }

    pub fn has_signed(&self, algorithm: Algorithm, message: &[u8], signature: &[u8]) -> bool {
        match (&self.material, algorithm.scheme) {
            (Material::Rsa(key), Scheme::Rsa(padding)) => {
                key.verify(padding, message, signature).is_ok()
            }
            (Material::Point { bytes, .. }, Scheme::Curve(_, verifier)) => {
                let key = UnparsedPublicKey::new(verifier, bytes);
                key.verify(message, signature).is_ok()
            }
            _ => false,
        }
    }
}

/// Encodes a point as SEC 1 does.
fn uncompressed_point(curve: &str, coordinates: [Vec<u8>; 2]) -> Option<Vec<u8>> {
    let size: usize = match curve {
        "P-256" | "secp256k1" => 32,
        "P-384" => 48,
        "P-521" => 66,
        _ => return None,
    };
    let mut point = vec![4];
    for coordinate in coordinates {
        point.extend(std::iter::repeat_n(0, size.checked_sub(coordinate.len())?));
        point.extend(coordinate);
    }
    Some(point)
}
