//! The portal's addresses, its limit on requests, and the faults that it shows on demand.

use std::collections::{HashMap, VecDeque};
use std::net::TcpListener;
use std::time::Instant;

use actix_web::http::StatusCode;
use actix_web::{App, HttpResponse, HttpServer, web};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::access::{self, Application};
use super::crm::Crm;

/// The number of requests that the cloud's bucket holds.
pub const CLOUD_BURST: f64 = 50.0;
const DRAINED_PER_SECOND: f64 = 2.0;

type Shared = web::Data<Mutex<Portal>>;
type Fields = web::Query<HashMap<String, String>>;

pub struct Portal {
    crm: Crm,
    application: Application,
    bucket: Bucket,
    /// Each of these spoils one of the next calls.
    faults: VecDeque<Fault>,
}

/// All callers share one leaky bucket.
struct Bucket {
    size: f64,
    level: f64,
    measured: Instant,
}

enum Fault {
    Before(Refusal),
    /// The method runs, and the answer is a failure all the same.
    After(Refusal),
    Renamed,
}

pub struct Refusal {
    status: u16,
    error: Value,
    description: &'static str,
}

/// Serves until the process ends.
pub fn serve(listener: TcpListener, portal: Portal) -> std::io::Result<()> {
    let portal = Shared::new(Mutex::new(portal));
    let app = move || {
        App::new()
            .app_data(portal.clone())
            .route("/rest/{path:.*}", web::route().to(rest))
            .route("/oauth/token/", web::get().to(token))
            .route("/fault/{name}", web::post().to(fault))
    };
    let server = HttpServer::new(app).workers(1).disable_signals();
    actix_web::rt::System::new().block_on(async { server.listen(listener)?.run().await })
}

/// Any verb reaches any method.
async fn rest(
    portal: Shared,
    path: web::Path<String>,
    query: Fields,
    body: web::Bytes,
) -> HttpResponse {
    let mut portal = portal.lock();
    let input = serde_json::from_slice(&body).unwrap_or_default();
    let token = query.get("auth").map(String::as_str);
    respond(match portal.faults.pop_front() {
        None => portal.call(&path, token, &input),
        Some(Fault::Before(refusal)) => Err(refusal),
        Some(Fault::After(refusal)) => portal.call(&path, token, &input).and(Err(refusal)),
        Some(Fault::Renamed) => {
            let location = format!("https://renamed.invalid/rest/{path}");
            return HttpResponse::Found()
                .insert_header(("Location", location))
                .finish();
        }
    })
}

async fn token(portal: Shared, query: Fields) -> HttpResponse {
    respond(portal.lock().application.renew(&query))
}

async fn fault(portal: Shared, name: web::Path<String>) -> HttpResponse {
    let mut portal = portal.lock();
    let before = |status, error: &str, text| Fault::Before(Refusal::new(status, error, text));
    let fault = match name.as_str() {
        "expired" => {
            portal.application.expire();
            return HttpResponse::NoContent().finish();
        }
        "busy" => Fault::Before(too_many_requests()),
        "slow-method" => before(429, "OPERATION_TIME_LIMIT", "The method is blocked"),
        "blocked" => before(503, "OVERLOAD_LIMIT", "The REST API is blocked"),
        "no-scope" => before(403, "insufficient_scope", "The scope is missing"),
        "no-plan" => before(403, "ACCESS_DENIED", "The plan has no REST API"),
        "empty-error" => before(200, "", "Something went wrong"),
        "zero-error" => Fault::Before(Refusal::new(200, 0, "Something went wrong")),
        "crash" => Fault::After(Refusal::new(500, "INTERNAL_SERVER_ERROR", "Internal error")),
        "renamed" => Fault::Renamed,
        _ => return HttpResponse::NotFound().body("There is no such fault\n"),
    };
    portal.faults.push_back(fault);
    HttpResponse::NoContent().finish()
}

impl Portal {
    pub fn new(burst: f64) -> Self {
        Self {
            crm: Crm::sample(),
            application: Application::default(),
            bucket: Bucket {
                size: burst,
                level: 0.0,
                measured: Instant::now(),
            },
            faults: VecDeque::new(),
        }
    }

    fn call(&mut self, path: &str, token: Option<&str>, input: &Value) -> Result<Value, Refusal> {
        self.bucket.add_request()?;
        let (user, method) = match path.split('/').collect::<Vec<_>>()[..] {
            [user, secret, method] => (access::webhook_owner(user, secret)?, method),
            _ => (self.application.token_owner(token)?, path),
        };
        let mut answer = self
            .crm
            .call(method.trim_end_matches(".json"), user, input)?;
        // The link to a file carries the credential of the call.
        if let Some(item) = answer.pointer_mut("/result/item") {
            let link = format!("/rest/{path}?auth={}", token.unwrap_or_default());
            item["ufCrm_scan"] = json!({ "urlMachine": link });
        }
        Ok(answer)
    }
}

impl Bucket {
    fn add_request(&mut self) -> Result<(), Refusal> {
        let drained = self.measured.elapsed().as_secs_f64() * DRAINED_PER_SECOND;
        self.measured = Instant::now();
        self.level = (self.level - drained).max(0.0);
        if self.level + 1.0 > self.size {
            return Err(too_many_requests());
        }
        self.level += 1.0;
        Ok(())
    }
}

impl Refusal {
    pub fn new(status: u16, error: impl Into<Value>, description: &'static str) -> Self {
        Self {
            status,
            error: error.into(),
            description,
        }
    }
}

/// The status is 503, and there is no `Retry-After`.
fn too_many_requests() -> Refusal {
    Refusal::new(503, "QUERY_LIMIT_EXCEEDED", "Too many requests")
}

fn respond(answer: Result<Value, Refusal>) -> HttpResponse {
    match answer {
        Ok(body) => HttpResponse::Ok().json(body),
        Err(refusal) => {
            let status = StatusCode::from_u16(refusal.status).unwrap_or_default();
            let body = json!({ "error": refusal.error, "error_description": refusal.description });
            HttpResponse::build(status).json(body)
        }
    }
}
