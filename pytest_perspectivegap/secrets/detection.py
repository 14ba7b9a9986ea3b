"""The former names of the `Redactor`'s methods, until their last callers have moved."""

from typing import Any

from .fields import hide_sensitive_fields as hide_sensitive_fields, sent_credentials as sent_credentials
from .redactor import REDACTOR

watch = REDACTOR.add_key_variable
remember = REDACTOR.remember
remember_headers = REDACTOR.remember_headers
environment_secrets = REDACTOR.environment
redactor = REDACTOR.for_many_texts
redact = REDACTOR.text
secrets_in = REDACTOR.secrets_in
redact_quotation = REDACTOR.quotation
redact_message = REDACTOR.message
redact_data = REDACTOR.data


def redact_fields(data: Any, also: Any = ()) -> Any:
    return REDACTOR.data(hide_sensitive_fields(data), also)
