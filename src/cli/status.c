#include "commands.h"
#include "connection.h"

int command_status(const Invocation *invocation)
{
    const char *target = invocation->operands.count ? invocation->operands.items[0] : NULL;
    AUTO_REPLY Reply reply =
        connection_ask(invocation, VERB_STATUS, target, (ControlRequest){.detail = true}, NULL);
    fputs(text_string(&reply.data), stdout);
    return reply_complain(&reply);
}
