"""What each agent of an application received, read from the requests that it sent to its model."""
