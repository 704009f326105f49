package settings

import "time"

// SMTP is a destination that sends each message as a mail.
type SMTP struct {
	// The server: smtp:// for STARTTLS on 587, smtps:// for TLS on 465, or smtp+plain:// on 25.
	URL string `key:"url,required" is:"url smtp smtps smtp+plain"`
	// The sender, as an address or as Name <address>.
	From string `key:"from,required"`
	// The recipients. Each renders to any number of addresses, with commas between them.
	To []Template `key:"to,required"`
	// The subject of the mail. Default: "Message from hikyaku" and the source's name.
	Subject Template `key:"subject"`
	// The text, in place of the message's body.
	Body Template `key:"body"`
	// More headers for the mail.
	Headers Map[Template] `key:"headers"`
	// The user to log in as. Set it with password.
	Username string `key:"username"`
	// That user's password.
	Password string `key:"password"`
	// How to verify the server, and a certificate to present.
	TLS *TLS `key:"tls"`
}

// SMTPTimeout is the default timeout of an smtp destination.
const SMTPTimeout = 30 * time.Second

func (SMTP) driver() {}
