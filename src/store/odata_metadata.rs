//! Stores the metadata of OData services, so that a start does not have to fetch it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;

use super::Store;
use crate::call::Failure;
use crate::plan::Digest;

pub struct StoredMetadata {
    /// In microseconds since 1970.
    pub fetched_at: i64,
    /// The document, compressed with gzip.
    pub packed: Bytes,
}

impl Store {
    /// A value that cannot be read counts as absent.
    pub async fn odata_metadata(
        &self,
        address: &Digest,
    ) -> Result<Option<StoredMetadata>, Failure> {
        let value = self.meta(&name(address)).await?;
        Ok(value.and_then(|value| {
            let (time, document) = value.split_once(' ')?;
            Some(StoredMetadata {
                fetched_at: time.parse().ok()?,
                packed: BASE64_STANDARD.decode(document).ok()?.into(),
            })
        }))
    }

    pub async fn keep_odata_metadata(
        &self,
        address: &Digest,
        metadata: &StoredMetadata,
    ) -> Result<(), Failure> {
        let document = BASE64_STANDARD.encode(&metadata.packed);
        let value = format!("{} {document}", metadata.fetched_at);
        self.set_meta(&name(address), &value).await
    }
}

/// The number is the version of the value's format.
fn name(address: &Digest) -> String {
    format!("odata-metadata:1:{}", hex::encode(address))
}
