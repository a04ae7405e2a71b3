// Package image owns all access to registries: it pulls and pushes catalog and bundle images, with their logins,
// certificates, mirrors and signatures, and copies any image to a [Destination]. It knows which folders such an
// image holds, but not what their files mean.
//
// Its errors go into conditions, so the same fault gives the same text on every try, and no text holds
// a credential or what a registry wrote. A call retries only briefly: callers back off themselves.
//
// Of the internal packages it may import only budget, text, and those below it.
package image
