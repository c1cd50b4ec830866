//! The presentation of a reference, which is the text by which 1C shows it to a person.

use super::Base;
use crate::plan::Rights;
use crate::sources::odata::Protocol;

/// 1C gives the presentation of `NAME_Key`, or of the composite field `NAME`, as `NAME` with this.
pub const SUFFIX: &str = "____Presentation";

impl Base<'_> {
    /// Returns whether the caller may see the presentation of every reference into this set. The
    /// model must be the caller's own.
    ///
    /// A base's code may build a presentation from any field. So the caller must be able to read
    /// each field of each row.
    pub(super) fn shows_presentations(self, set: &str, rights: &Rights) -> bool {
        self.schema.protocol == Protocol::OneC
            && self.model.entities.iter().any(|target| {
                target.head.table.id == set
                    && target.object.is_readable(rights)
                    && target.scope.is_empty()
                    && target.head.hidden.is_empty()
            })
    }
}
