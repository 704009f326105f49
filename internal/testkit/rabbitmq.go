package testkit

import (
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const (
	rabbitPrograms = "/usr/lib/rabbitmq/bin/"
	// An Erlang node would otherwise listen on every interface, and spin while idle.
	erlangArgs = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +S 2 +sbwt none +sbwtdcpu none +sbwtdio none"
)

// A RabbitMQ is an AMQP broker with the user "relay", whose password is [BrokerPassword]. It takes seconds to start.
type RabbitMQ struct {
	*BrokerProcess
	URL string
	// SecureURL is a listener that demands the client's certificate of Files.
	SecureURL string
	Files     TLSFiles
}

// StartRabbitMQ starts one, with more lines for rabbitmq.conf.
func StartRabbitMQ(t testing.TB, config ...string) *RabbitMQ {
	t.Helper()
	p := newProcess(t, Need(t, rabbitPrograms+"rabbitmq-server", "rabbitmq-server"))
	names := newProcess(t, "epmd", "-address", "127.0.0.1")
	names.env = []string{"ERL_EPMD_PORT=" + names.port()}
	names.Start()
	files, secure := NewTLS(t), "127.0.0.1:"+freePortText(t)
	config = append(config, "listeners.ssl.1 = "+secure, "ssl_options.verify = verify_peer", "ssl_options.fail_if_no_peer_cert = true",
		"ssl_options.cacertfile = "+files.CA, "ssl_options.certfile = "+files.ServerCert, "ssl_options.keyfile = "+files.ServerKey)
	p.write("plugins", "[].")
	p.write("rabbitmq.conf", "listeners.tcp.1 = "+p.Addr+"\ndefault_user = relay\ndefault_pass = "+BrokerPassword+"\n"+strings.Join(config, "\n")+"\n")
	p.env = []string{
		names.env[0], "HOME=" + p.dir, "RABBITMQ_NODENAME=t@localhost", "RABBITMQ_DIST_PORT=" + freePortText(t),
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=" + erlangArgs, "RABBITMQ_CTL_ERL_ARGS=" + erlangArgs,
		"RABBITMQ_CONFIG_FILE=" + p.path("rabbitmq.conf"), "RABBITMQ_ENABLED_PLUGINS_FILE=" + p.path("plugins"),
		"RABBITMQ_MNESIA_BASE=" + p.path("data"), "RABBITMQ_LOG_BASE=" + p.path("logs"),
		"RUNNING_UNDER_SYSTEMD=true", // the script then becomes the server, so signals reach it
	}
	p.Start()
	user := url.UserPassword("relay", BrokerPassword).String() + "@"
	return &RabbitMQ{BrokerProcess: p, URL: "amqp://" + user + p.Addr, SecureURL: "amqps://" + user + secure, Files: files}
}

// Control runs rabbitmqctl.
func (r *RabbitMQ) Control(args ...string) {
	r.t.Helper()
	cmd := exec.Command(rabbitPrograms+"rabbitmqctl", args...)
	cmd.Env = append(os.Environ(), r.env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("rabbitmqctl %v: %v\n%s", args, err, out)
	}
}
