"""The help centre of Tidewell, a made-up reporting service."""

ARTICLES: dict[str, str] = {
    "Reset your password": (
        "Choose Forgot password on the sign-in page. The reset link is valid for 45 minutes."
    ),
    "Locked out after failed sign-ins": (
        "Sign-in locks after 5 wrong password attempts and unlocks by itself after 20 minutes."
    ),
    "Two-factor authentication (2FA)": (
        "Turn on two-factor under Settings > Security with an authenticator app. "
        "SMS codes are not offered."
    ),
    "Single sign-on (SSO)": "SAML single sign-on, Okta included, is on the Enterprise plan only.",
    "Plans and prices": (
        "Starter costs $12 a seat per month, Team costs $29, and Enterprise is priced by quote."
    ),
    "Free trial": "The free trial lasts 14 days and needs no credit card.",
    "Refund policy": (
        "Annual plans are refunded in full within 30 days of purchase. "
        "Monthly plans are not refunded."
    ),
    "Cancel a subscription": (
        "Cancel under Settings > Billing. Your data is kept for 90 days after you cancel."
    ),
    "Invoices and payment methods": (
        "Download invoices under Settings > Billing. We accept credit cards and bank transfer, "
        "but not PayPal."
    ),
    "Overdue payments": (
        "An account with an unpaid invoice is suspended after 21 days. Paying restores it at once."
    ),
    "Export reports": "Reports export as CSV or PDF. One export holds up to 50,000 rows.",
    "API rate limits": "The API allows 600 requests a minute. Beyond that it answers HTTP 429.",
    "Invite teammates": (
        "An admin can invite or add a user under Settings > Members. Invitations expire in 7 days."
    ),
    "Where data is stored": "Customer data is hosted in Frankfurt and encrypted at rest.",
    "Support hours": "Support is staffed Monday to Friday, 08:00 to 18:00 UTC.",
}
