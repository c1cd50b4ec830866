# The same tools through an OAuth application. Every caller acts as the employee who authorised it.
version: 1
extends: routes.yaml

sources:
  portal:
    http: "${BITRIX_URL}/rest"
    oauth:
      token_url: "${BITRIX_TOKEN_URL:-https://oauth.bitrix.info/oauth/token/}"
      client_id: "${BITRIX_CLIENT_ID}"
      client_secret: "${BITRIX_CLIENT_SECRET}"
      refresh_token: "${BITRIX_REFRESH_TOKEN}"
      method: GET
      query_param: auth

users:
  anna:
    secrets: null
  boris:
    secrets: null
