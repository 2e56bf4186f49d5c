from cavefilter.store.contexts import context_key as context_key
from cavefilter.store.contexts import current_request as current_request
from cavefilter.store.contexts import note_request as note_request
from cavefilter.store.contexts import request_key as request_key
from cavefilter.store.contexts import session_key as session_key
