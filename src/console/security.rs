//! Who may use the console, and what protects its pages in a browser.
//!
//! There is no cookie and no session. A page sends the user's own credentials with each request.

use crate::call::{Failure, SignInProblem};
use crate::pipeline::{self, Admission, Context};
use crate::plan::{ConsoleTarget, Origin, Plan, ResultKind, Route};

/// The content security policy of the console's own responses.
pub const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'";
/// The content security policy of a page that comes from an upstream.
pub const SANDBOX: &str = "sandbox allow-scripts allow-forms allow-popups allow-downloads";

/// The headers that show which page sent a request.
pub struct BrowserHeaders<'a> {
    pub host: Option<&'a [u8]>,
    pub origin: Option<&'a [u8]>,
    pub sec_fetch_site: Option<&'a [u8]>,
}

impl BrowserHeaders<'_> {
    /// The origins that the map lists do not count here. A page that uses DNS rebinding passes
    /// this check, but it has no user's credentials.
    pub fn is_same_origin(&self) -> bool {
        match (self.sec_fetch_site, self.origin) {
            // Browsers send this header over HTTPS and on loopback. It stays correct behind a
            // proxy that rewrites the host.
            (Some(site), _) => site == b"same-origin",
            (None, Some(origin)) => origin
                .splitn(3, |byte| *byte == b'/')
                .nth(2)
                .is_some_and(|authority| Some(authority) == self.host),
            (None, None) => true,
        }
    }
}

/// Admits a signed-in user to the `console` route, if no page of another site sent the request.
/// A person who lacks its profile is admitted only to the inbox and to their connected clients.
pub async fn admit<'a>(
    cx: &mut Context<'a>,
    console: &'a Route,
    target: ConsoleTarget,
    headers: &BrowserHeaders<'_>,
) -> Result<Admission, Failure> {
    if !headers.is_same_origin() {
        return Err(Failure::ForeignOrigin);
    }
    cx.origin = Origin::Absent;
    let plan = &cx.snapshot.plan;
    let caller = match (pipeline::check_access(cx, console).await, &cx.record.caller) {
        (Err(Failure::Forbidden), Some(caller)) if plan.admits_without_profile(target, caller) => {
            caller.clone()
        }
        (checked, _) => checked?,
    };
    let admission = pipeline::charge(cx, console, caller).await?;
    if admission.caller.rights.signed_in {
        Ok(admission)
    } else {
        Err(Failure::Unauthorized(SignInProblem::Missing))
    }
}

/// Whether a route's response needs the [`SANDBOX`] policy. An upstream's page is served on the
/// console's origin, and must not reach what the console stores there. With `sign_in`, it must not
/// read and submit the consent page either.
pub fn needs_sandbox(plan: &Plan, route: &Route, content_type: &[u8]) -> bool {
    let is_passed_on =
        route.operation().result() == ResultKind::Foreign && route.returns_handler_result();
    is_passed_on && is_page(content_type) && (plan.sign_in.is_some() || plan.has_console_users())
}

fn is_page(content_type: &[u8]) -> bool {
    let content_type = String::from_utf8_lossy(content_type).to_ascii_lowercase();
    content_type.contains("html") || content_type.contains("xml")
}
