//! What a map may give as the identifier of the protected resource.

use super::{Jwt, service_url};
use crate::diagnostic::Report;

/// Checks the value of `auth.jwt.resource`. Clients compare it as text, so it is not normalized.
pub fn resource_url(text: &str) -> Result<&str, &'static str> {
    let text = text.trim();
    let is_plain =
        service_url(text).is_ok_and(|url| url.query().is_none() && !url.authority().contains('@'));
    if is_plain && text.contains("://") && !text.contains(char::is_whitespace) {
        Ok(text)
    } else {
        Err("`resource` must be a URL with no user or query, such as https://host/api/mcp")
    }
}

impl Jwt {
    /// Warns if `audience`, which stands in for a missing `resource`, is not a URL.
    pub fn check_audience_as_resource(&self, audience: &str, report: &mut Report) {
        if service_url(audience).is_err() {
            let message = "`audience` is not a URL, so clients cannot discover where to sign in";
            report
                .warning("unusable-resource", self.audience.span, message)
                .hint("set `resource` to the public URL of the MCP endpoint");
        }
    }
}
